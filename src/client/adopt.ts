import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isLocalSource } from '../formats/module/source.js';
import { pinsFromLock } from '../formats/pins.js';
import { readStateHeader } from '../formats/state/header.js';
import { stateOrigin } from '../formats/state/origin.js';
import { WRAPPED_VALUES } from '../formats/state/outputs.js';
import { plainState } from '../formats/state/saved.js';
import { adoptionNotes, oldOwnerWarning } from '../model/adoption.js';
import type { OperationInput } from '../model/deployment.js';
import { invalid } from '../model/errors.js';
import type { PlanRef } from '../model/record.js';
import { runOperation } from '../service/operations.js';
import { readDeployment, readPlan } from '../service/reading.js';
import { outcomeOf } from '../service/results.js';
import type { Session } from '../service/session.js';
import type { AnyModule, ModuleTypes, Outcome, Plan, PlanShape, SpecOptions, WatchOptions } from '../service/types.js';
import { readRecord, scanRecords } from '../store/records.js';
import type { Store } from '../store/store.js';
import { buildInput, settingsWith } from './spec.js';

/** Exactly one of `state` and `pulumi` is needed: the content of the file, not its path. */
export type AdoptOptions<M extends ModuleTypes = AnyModule> = SpecOptions<M> &
  WatchOptions &
  Pick<PlanShape, 'settings'> & {
    state?: Uint8Array | string | undefined;
    /** What `pulumi stack export --show-secrets` prints. */
    pulumi?: Uint8Array | string | undefined;
    /** The name or URN of one of the stack's modules. */
    pulumiResource?: string | undefined;
    /** Names the file in errors. */
    fileName?: string | undefined;
  };

export interface AdoptResult extends Outcome {
  resources: number;
  /** The first plan. It is not applied: if it changes something, it awaits approval. */
  plan: Plan;
  /** What may make that plan differ, and what must no longer be used. */
  notes: string[];
}

interface Adoption {
  state: Uint8Array;
  input: OperationInput;
  notes: string[];
}

/** Takes over a state that something else has managed. It changes no resource and none of the user's files. */
export async function adopt(session: Session, name: string, options: AdoptOptions): Promise<AdoptResult> {
  const { store } = session;
  const { state: given, pulumi } = options;
  const content = given ?? pulumi;
  if (content === undefined || (given !== undefined && pulumi !== undefined)) {
    throw invalid('Give adopt either --state or --pulumi.');
  }
  const record = await readRecord(store, name);
  const settings = settingsWith(record, options);
  if (settings?.ttlMs) await session.requireStanding('--ttl');
  const { state, input, notes } = await (pulumi === undefined ? fromState : fromPulumi)(store, name, content, options);
  const submission = { kind: 'adopt', input, state, settings } as const;
  const result = await runOperation(session, name, record, submission, options);

  const { blob, deployment } = result.plan as PlanRef;
  const { spec, snapshot } = await readDeployment(store, deployment);
  if (spec.engine === 'tofu' && stateOrigin(state).byTerraform) {
    notes.push(
      `Terraform wrote this state, and OpenTofu runs it now. To stay, run \`tempeh apply ${name} --engine terraform\`.`,
    );
  }
  return {
    ...(await outcomeOf(store, result)),
    resources: readStateHeader(state).resources,
    plan: await readPlan(store, blob),
    notes: [
      ...adoptionNotes(snapshot.info),
      ...notes,
      ...(await twinNotes(store, name, state)),
      ...(pulumi === undefined ? [oldOwnerWarning(snapshot.info)] : []),
    ],
  };
}

async function fromState(
  store: Store,
  _name: string,
  content: Uint8Array | string,
  options: AdoptOptions,
): Promise<Adoption> {
  const { module, pulumiResource, fileName } = options;
  if (module === undefined) throw invalid('Give adopt the root module that the state belongs to, with --module.');
  if (pulumiResource !== undefined)
    throw invalid('--pulumi-resource chooses from a stack export, so it needs --pulumi.');
  const state = await plainState(content, fileName);
  const { wrapped, call } = stateOrigin(state);
  // A state that Tempeh wrote goes back into the layout that it had, unless its root comes along in an export.
  const root = options.root ?? (!wrapped || (await isExportedRoot(module)));
  const input = await buildInput(store, undefined, { ...options, root });
  return { state, input: root ? input : { ...input, adopted: { call } }, notes: [] };
}

async function isExportedRoot(folder: string): Promise<boolean> {
  return (await readFile(join(folder, 'main.tf.json'), 'utf8').catch(() => '')).includes(WRAPPED_VALUES);
}

async function fromPulumi(
  store: Store,
  name: string,
  content: Uint8Array | string,
  options: AdoptOptions,
): Promise<Adoption> {
  if (options.root)
    throw invalid('Pulumi calls the module from a root of its own, so --root would replace all its resources.');
  const { readPulumiExport } = await import('../formats/pulumi.js');
  const choice = { resource: options.pulumiResource, preferred: name, file: options.fileName };
  const { state, lock, call, inputs, providers, source, version, notes } = await readPulumiExport(content, choice);
  // A folder there is relative to the Pulumi program, wherever that was.
  const module = options.module ?? (source && !isLocalSource(source) ? source : undefined);
  if (module === undefined)
    throw invalid('The export does not say where the module can be fetched. Give it with --module.');

  const spec = {
    ...options,
    module,
    version: options.version ?? (module === source && !isLocalSource(module) ? version : undefined),
    root: false,
  };
  const input = await buildInput(store, undefined, spec);
  const pins = lock === undefined ? undefined : await store.putBlob(pinsFromLock(lock));
  const handOver =
    'Pulumi must no longer manage this module. Run `pulumi state delete` on it, and only then remove it from the ' +
    'program: otherwise `pulumi up` destroys its resources.';
  return {
    state,
    input: {
      spec: { ...input.spec, providers: { ...providers, ...input.spec?.providers } },
      adopted: { call, pins, inputs },
    },
    notes: [...notes, handOver],
  };
}

/** Splitting a copy of a state is legitimate, so this warns and does not refuse. */
async function twinNotes(store: Store, name: string, state: Uint8Array): Promise<string[]> {
  const { lineage } = readStateHeader(state);
  return (await scanRecords(store)).records
    .filter((other) => other.name !== name && other.life === 'live' && other.head?.state.lineage === lineage)
    .map(
      (other) =>
        `Warning: ${other.name} manages a state of the same lineage, so the two may share resources, and either could ` +
        `destroy them. Unless you have split them, run \`tempeh forget\` on one.`,
    );
}

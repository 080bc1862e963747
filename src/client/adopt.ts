import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isLocalSource } from '../formats/module/source.js';
import { pinsFromLock } from '../formats/pins.js';
import { stateOrigin } from '../formats/state/origin.js';
import { WRAPPED_VALUES } from '../formats/state/outputs.js';
import { plainState } from '../formats/state/saved.js';
import { STAYS_ROOT } from '../model/adoption.js';
import { invalid } from '../model/errors.js';
import { changeOf } from '../model/instance-settings.js';
import type { AnyModule, ModuleTypes, PlanShape, SpecOptions } from '../model/options.js';
import type { AdoptCall, Backend } from '../service/backend.js';
import { ModuleCopies } from './modules.js';
import { readInput } from './spec.js';
import type { WatchOptions } from './types.js';

/** Exactly one of `state` and `pulumi` is needed: the content of the file, not its path. */
export type AdoptOptions<M extends ModuleTypes = AnyModule> = SpecOptions<M> &
  WatchOptions &
  Pick<PlanShape, 'settings'> & {
    state?: Uint8Array | string | undefined;
    /** What `pulumi stack export --show-secrets` prints. */
    pulumi?: Uint8Array | string | undefined;
    /** The name or URN of one of the stack's modules. */
    pulumiResource?: string | undefined;
    /** Move the state into the wrapped layout, which a new instance has. Otherwise the folder runs as the root. */
    wrapped?: boolean | undefined;
    /** The call of `module` in the state, such as `module.tenant`. Only what it holds comes in, wrapped unless `root`. */
    fromModule?: string | undefined;
    /** Names the file in errors. */
    fileName?: string | undefined;
  };

type Adoption = Pick<AdoptCall, 'state' | 'upload' | 'placing' | 'notes'>;

/** Reads a state that something else has managed, and its module. It changes none of the user's files. */
export async function readAdoption(backend: Backend, name: string, options: AdoptOptions): Promise<AdoptCall> {
  const { state: given, pulumi } = options;
  const content = given ?? pulumi;
  if (content === undefined || (given !== undefined && pulumi !== undefined)) {
    throw invalid('Give adopt either --state or --pulumi.');
  }
  const settings = options.settings && changeOf(options.settings);
  const read = pulumi === undefined ? fromState : fromPulumi;
  const adoption = await read(new ModuleCopies(backend), name, content, options);
  return { ...adoption, name, settings, fromPulumi: pulumi !== undefined, log: Boolean(options.onLog) };
}

async function fromState(
  copies: ModuleCopies,
  _name: string,
  content: Uint8Array | string,
  options: AdoptOptions,
): Promise<Adoption> {
  const { module, pulumiResource, fileName, fromModule } = options;
  if (module === undefined) throw invalid('Give adopt the root module that the state belongs to, with --module.');
  if (pulumiResource !== undefined)
    throw invalid('--pulumi-resource chooses from a stack export, so it needs --pulumi.');
  const state = await plainState(content, fileName);
  if (options.wrapped && options.root) throw invalid('--wrapped and --root are the two layouts. Give only one.');
  if (options.wrapped || fromModule !== undefined) {
    const input = await readInput(copies, { ...options, root: options.root ?? false });
    return { state, upload: { input, files: copies.files }, placing: { fromModule }, notes: [] };
  }
  const { wrapped, call } = stateOrigin(state);
  // A state that Tempeh wrote goes back into the layout that it had, unless its root comes along in an export.
  const root = options.root ?? (!wrapped || (await isExportedRoot(module)));
  const input = await readInput(copies, { ...options, root });
  const notes = !wrapped && options.root === undefined ? [STAYS_ROOT] : [];
  return { state, upload: { input: root ? input : { ...input, adopted: { call } }, files: copies.files }, notes };
}

async function isExportedRoot(folder: string): Promise<boolean> {
  return (await readFile(join(folder, 'main.tf.json'), 'utf8').catch(() => '')).includes(WRAPPED_VALUES);
}

async function fromPulumi(
  copies: ModuleCopies,
  name: string,
  content: Uint8Array | string,
  options: AdoptOptions,
): Promise<Adoption> {
  if (options.root)
    throw invalid('Pulumi calls the module from a root of its own, so --root would replace all its resources.');
  if (options.fromModule !== undefined)
    throw invalid("--from-module chooses from a state. Choose one of a stack's modules with --pulumi-resource.");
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
  const input = await readInput(copies, spec);
  const files = lock === undefined ? copies.files : { ...copies.files, pins: pinsFromLock(lock) };
  const handOver =
    'Pulumi must no longer manage this module. Run `pulumi state delete` on it, and only then remove it from the ' +
    'program: otherwise `pulumi up` destroys its resources.';
  return {
    state,
    upload: {
      input: {
        spec: { ...input.spec, providers: { ...providers, ...input.spec?.providers } },
        adopted: { call, pins: lock === undefined ? undefined : 'pins', inputs },
      },
      files,
    },
    notes: [...notes, handOver],
  };
}

import type { EngineContext } from '../engine/engine.js';
import { commitOfFetched, fetchModule } from '../engine/fetch-module.js';
import { packArchive } from '../formats/archive.js';
import type { ModuleDetails } from '../formats/module/info.js';
import { snapshotModule } from '../formats/module/snapshot.js';
import { displaySource } from '../formats/module/source.js';
import { creates, type DoubtReport } from '../model/doubt.js';
import { type Edition, editionOf, LATEST_EDITION } from '../model/edition.js';
import { invalid, unlessDamaged } from '../model/errors.js';
import { firstFew } from '../model/lists.js';
import {
  type OperationInput,
  type PinnedSpec,
  type PlanModifiers,
  type Resolved,
  resolveSpec,
  type SavedPlan,
} from '../model/pinned-spec.js';
import type { BlobId, Spec } from '../model/spec.js';
import { differingFiles } from '../service/pinned-differences.js';
import { parsedModuleCache } from '../store/module-cache.js';
import type { Store } from '../store/store.js';
import type { ConfigRequest } from './contracts.js';
import type { Workspace } from './workspace.js';

/** What a request asks for, once it is joined with what the instance has stored. */
export interface Intent {
  spec: Spec;
  previous: PinnedSpec | undefined;
  /** The id of `previous`, where the request leaves it as it is. */
  stored: BlobId | undefined;
  options: PlanModifiers;
  edition: Edition;
  destroy: boolean;
  call: string | undefined;
  /** Inputs that came with an adopted state, under another tool's names. */
  adoptedInputs: Spec['inputs'] | undefined;
  pins: BlobId | undefined;
  /** The module copy and pins that the request dictates. */
  resolved: Resolved | undefined;
  note: string | undefined;
  files: BlobId | undefined;
}

export async function loadIntent(store: Store, request: ConfigRequest): Promise<Intent> {
  const { history, instance } = request;
  const planId = request.plan ?? request.resume;
  const saved = planId ? await store.getJsonBlob<SavedPlan>(planId) : undefined;
  const input = request.input ? await store.getJsonBlob<OperationInput>(request.input) : {};
  const previousId = saved?.deployment ?? (request.fresh ? undefined : history.deployment);
  const previous = previousId ? await store.getJsonBlob<PinnedSpec>(previousId) : undefined;

  const spec = resolveSpec(instance, previous?.spec, input.spec ?? {}, history.managing && !request.fresh);
  if (input.moduleVersion !== undefined) {
    if (spec.module.kind === 'local') throw invalid(`${instance} uses a local module, which has no version.`);
    spec.module = { ...spec.module, version: input.moduleVersion };
  }
  const { inDoubt = [] } = request.doubt ? await store.getJsonBlob<DoubtReport>(request.doubt) : {};
  // An object that was imported and then replaced may be gone, and its id decides nothing about its successor.
  const isSpent = (address: string) => inDoubt.some((doubt) => doubt.address === address && creates(doubt.action));
  const carried = saved?.options.imports?.filter(({ address }) => !isSpent(address)) ?? [];
  const imports = [...carried, ...(input.options?.imports ?? [])];
  const options = { ...input.options, ...saved?.options, ...(saved && { upgrade: false }) };
  const amended = input.spec !== undefined || input.moduleVersion !== undefined || options.upgrade;
  const startsAnew = !previous || options.upgrade || (input.spec?.module && !history.managing);
  return {
    spec,
    edition: input.resolved ? editionOf(input.resolved) : startsAnew ? LATEST_EDITION : editionOf(previous),
    previous,
    stored: amended ? undefined : previousId,
    options: { ...options, imports: [...new Map(imports.map((one) => [one.address, one])).values()] },
    destroy: saved?.destroy ?? request.destroy,
    call: input.adopted?.call ?? previous?.call,
    adoptedInputs: input.adopted?.inputs,
    pins: input.resolved?.pins ?? input.adopted?.pins ?? previous?.pins,
    resolved: input.resolved,
    note: input.note,
    files:
      input.adopted?.files ??
      (request.plan ? saved?.files : request.fresh ? undefined : (history.files ?? saved?.files)),
  };
}

const MOST_NAMED = 8;

/** All that decides which files are copied. */
const copyOf = ({ module, layout, engine }: Spec) => JSON.stringify([module, layout, engine]);

type PinnedModule = Pick<PinnedSpec, 'snapshot' | 'moduleVersion' | 'pinnedAtMs'> & { notes: string[] };

/** The module's files. A remote module is downloaded only for a new source or version, or with `--upgrade`. */
export async function pinModule(workspace: Workspace, context: EngineContext, intent: Intent): Promise<PinnedModule> {
  const { spec, previous, options, edition, resolved } = intent;
  const { module } = spec;
  const { store } = workspace;
  let pinned: Pick<PinnedModule, 'snapshot' | 'moduleVersion'>;
  if (resolved) pinned = { snapshot: resolved.snapshot, moduleVersion: resolved.moduleVersion };
  else if (module.kind === 'local') pinned = { snapshot: module.snapshot };
  else if (previous && copyOf(previous.spec) === copyOf(spec) && edition === editionOf(previous) && !options.upgrade) {
    pinned = { snapshot: previous.snapshot, moduleVersion: previous.moduleVersion };
  } else {
    workspace.notice(`Downloading ${displaySource(module.source)}`);
    const { packageDir, moduleDir, version } = await fetchModule(context, module);
    const copy = {
      include: [],
      layout: spec.layout,
      engine: spec.engine,
      edition,
      packageDir,
      cache: parsedModuleCache(store),
    };
    const { entries, ...described } = await snapshotModule(moduleDir, copy);
    const [archive, commit] = await Promise.all([
      store.putBlob(packArchive(entries)),
      commitOfFetched(context, { packageDir, moduleDir }),
    ]);
    pinned = { snapshot: { ...described, archive, commit }, moduleVersion: version };
  }

  if (previous?.snapshot.archive === pinned.snapshot.archive)
    return { ...pinned, pinnedAtMs: previous.pinnedAtMs, notes: [] };
  // Whole seconds, which every disk keeps.
  const pinnedAtMs = resolved?.pinnedAtMs ?? Math.floor(Date.now() / 1000) * 1000;
  const { ignored = [] }: ModuleDetails = pinned.snapshot.info;
  const notes = [
    previous && (await describeNewCopy(store, previous, pinned)),
    ignored.length > 0 && `.terraformignore leaves out ${firstFew(ignored, MOST_NAMED)}.`,
  ];
  return { ...pinned, pinnedAtMs, notes: notes.flatMap((note) => note || []) };
}

async function describeNewCopy(
  store: Store,
  before: PinnedSpec,
  { snapshot, moduleVersion }: Pick<PinnedModule, 'snapshot' | 'moduleVersion'>,
): Promise<string> {
  if (moduleVersion && moduleVersion !== before.moduleVersion)
    return `The module's pinned version changes from ${before.moduleVersion ?? 'none'} to ${moduleVersion}.`;
  // A new copy is the way to mend an instance whose old one is lost.
  const paths = (await unlessDamaged(differingFiles(store, before.snapshot, snapshot))) ?? [];
  const which = paths.length > 0 ? ` These differ: ${firstFew(paths, MOST_NAMED)}.` : '';
  return `The module's files differ from the pinned copy, and this plan pins the new ones.${which}`;
}

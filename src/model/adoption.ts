import type { Warning } from './changes.js';
import { formatDuration } from './duration.js';
import { firstFew } from './lists.js';
import type { Input, ModuleInfo, Spec } from './spec.js';

/**
 * Joins inputs that another tool has named in its own way with those that the user gave, which win.
 * `bucketName`, `bucket_name` and `bucket_name_` all mean `bucket-name`, if that is the only variable like them.
 */
export function withAdoptedInputs(
  given: Record<string, Input>,
  adopted: Record<string, Input>,
  { variables }: ModuleInfo,
): Record<string, Input> {
  const bare = (name: string) => name.replace(/[-_]/g, '').toLowerCase();
  const all = new Map(Object.entries(given));
  for (const [theirs, input] of Object.entries(adopted)) {
    const [alike, other] = Object.keys(variables).filter((name) => bare(name) === bare(theirs));
    const name = alike && !other ? alike : theirs;
    all.set(name, { ...input, ...all.get(name) });
  }
  return Object.fromEntries([...all].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Why a root module may plan otherwise in another folder, under the default workspace. */
export function placeNotes({ usesAbsolutePath, usesWorkspace }: ModuleInfo): string[] {
  return [
    usesAbsolutePath &&
      'The module uses its absolute path (abspath or path.cwd), which is another one now. Values that hold it change.',
    usesWorkspace &&
      'The module reads terraform.workspace, which is always "default" in Tempeh. If the state is from a named ' +
        'workspace, values that hold its name change: make the name a variable.',
  ].filter((note) => note !== false);
}

export function adoptionNotes(info: ModuleInfo): string[] {
  const encryption =
    "The module has its own state encryption. Tempeh's copy leaves the state and plan blocks out of it, and the " +
    'store encrypts both instead.';
  return [...placeNotes(info), ...(info.hasEncryption ? [encryption] : [])];
}

/** Two owners of one state would each undo the other's changes. */
export function oldOwnerWarning({ backend }: ModuleInfo): string {
  const place =
    backend === undefined
      ? 'the old state file'
      : backend === 'cloud'
        ? 'the old cloud backend'
        : `the old "${backend}" backend`;
  return `The old backend must no longer be used: Tempeh holds the state now, and ${place} will not be updated.`;
}

export const STAYS_ROOT =
  'The folder runs as the root module, where a new instance would be wrapped. In a manifest, give its row ' +
  '`root: true`. For one of many alike, adopt with --wrapped or with -f instead.';

export const OUTPUTS_TO_COME =
  'A state has no outputs of a called module, and the first plan may change them. So the instance has none, and rows ' +
  'that read them cannot be adopted, until that plan has been applied.';

export function expiryNotes(ttlMs: number | null | undefined): string[] {
  return ttlMs
    ? [`Warning: its row has a ttl, so it will be destroyed ${formatDuration(ttlMs)} after its adoption.`]
    : [];
}

export function backendNotes({ backend }: ModuleInfo, { ignoreBackend }: Spec): string[] {
  const note =
    'The module has a backend block, so a new instance of it is refused. Once every state is in, set ' +
    '`ignoreBackend: true`.';
  return backend && !ignoreBackend ? [note] : [];
}

/** What a state has outside one call. No key in it is secret. */
export interface Outside {
  /** Managed resources beside the call, and other calls that hold any. */
  resources: string[];
  outputs: string[];
  /** The configurations that the call was given, such as `hashicorp/aws.eu`. */
  providers: string[];
}

export function outsideNotes({ resources, outputs, providers }: Outside): string[] {
  const note = (names: string[], text: (list: string) => string) => (names.length > 0 ? text(firstFew(names, 20)) : []);
  return [
    note(
      resources,
      (list) =>
        `Warning: outside the call, and so left out: ${list}. This instance will neither change nor destroy them. ` +
        'Keep the old state until they have another owner, and remove the call from it with `tofu state rm`.',
    ),
    note(outputs, (list) => `The old root's outputs (${list}) give way to the module's own.`),
    note(
      providers,
      (list) =>
        `The old root gave the call its providers (${list}). A state holds none of their settings, so the spec ` +
        'must give the same ones. With another account or region, the plan creates what exists.',
    ),
  ].flat();
}

/** For an instance that is a root while its row says nothing of the layout. */
export const STILL_A_ROOT: Warning = {
  summary: 'The instance runs as a root module, and a new one of its row would be wrapped',
  detail:
    'So a change may work for other rows and fail here. To keep it so, set `root: true` in its row. To convert it, ' +
    'read the plan of `tempeh adopt NAME --from-instance NAME --dry-run`, run `tempeh forget NAME`, and then adopt ' +
    'without --dry-run.',
};

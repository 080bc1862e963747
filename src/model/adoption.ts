import type { Input, ModuleInfo } from './spec.js';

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

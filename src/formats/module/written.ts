import { firstFew } from '../../model/lists.js';
import type { ArchiveEntry } from '../../model/spec.js';
import { fromModule } from './placement.js';

const MOST_NAMED = 5;

/** Of all that a run left in its workdir, the files that a person may be looking for. */
export const madeByModule = (written: ArchiveEntry[]): ArchiveEntry[] =>
  written.filter(({ path, content }) => content && !/(?:^|\/)\.terraform(?:\/|\.lock\.hcl$)/.test(path));

/** Tells where to find the files that an apply wrote, given those of its workdir before and after. */
export function describeWritten(instance: string, before: ArchiveEntry[], after: ArchiveEntry[]): string {
  const times = new Map(before.map(({ path, mtimeNs }) => [path, mtimeNs]));
  const paths = madeByModule(after)
    .filter(({ path, mtimeNs }) => times.get(path) !== mtimeNs)
    .map(({ path }) => fromModule(path));
  if (paths.length === 0) return '';
  return (
    `The module wrote ${firstFew(paths, MOST_NAMED)} in its copy, not in your folder. Get what it wrote with ` +
    `\`tempeh export ${instance} DIR\`, or give the module an absolute path.`
  );
}

export const describeExported = (paths: string[]): string[] =>
  paths.length > 0 ? [`The files that the module wrote are there too: ${firstFew(paths, MOST_NAMED)}.`] : [];

import { posix } from 'node:path';
import { invalid, TempehError } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { quoted } from '../../model/names.js';
import type { ArchiveEntry } from '../../model/spec.js';
import { unpackArchive } from '../archive.js';
import { levelsUp } from './placement.js';

const LONGEST_PATH = 1024;
/** Room for every entry with a long path. */
const INDEX_BYTES = LIMITS.moduleFiles * 2 * LONGEST_PATH;

/** The entries of an archive that someone else has made. It throws unless a copy of a module could have them. */
export function uploadedEntries(archive: Uint8Array): ArchiveEntry[] {
  let entries: ArchiveEntry[];
  try {
    entries = unpackArchive(archive, INDEX_BYTES);
  } catch (error) {
    throw error instanceof TempehError ? invalid('An uploaded file is not an archive that this Tempeh reads.') : error;
  }
  if (entries.length > LIMITS.moduleFiles)
    throw invalid(`An uploaded archive has more than ${LIMITS.moduleFiles.toLocaleString('en')} files.`);
  const notFolders = new Set(entries.flatMap(({ path, content, link }) => (content || link !== undefined ? path : [])));
  for (const [index, entry] of entries.entries()) {
    const fault = (entries[index - 1]?.path ?? '') >= entry.path ? 'is out of order' : faultOf(entry, notFolders);
    if (fault) throw invalid(`In an uploaded archive, ${quoted(entry.path)} ${fault}.`);
  }
  return entries;
}

function faultOf({ path, mode, content, link, mtimeNs }: ArchiveEntry, notFolders: Set<string>): string | undefined {
  // A path may begin with `../`, for which a workdir makes room.
  if (!isPlain(path) || path.split('/').length > LIMITS.nestingDepth || /^\.\.?$/.test(posix.basename(path)))
    return 'is not a plain relative path';
  if (mode < 0 || mode > 0o777 || mtimeNs !== undefined) return 'has a special mode or a time';
  for (let above = posix.dirname(path); above !== '.'; above = posix.dirname(above))
    if (notFolders.has(above)) return 'lies under a file or a link';
  if (link === undefined) return undefined;
  const staysInside = isPlain(link) && [path, posix.join(posix.dirname(path), link)].every((one) => !levelsUp(one));
  return staysInside && !content ? undefined : "is a link that leaves the module's folder";
}

/** It has `..` only at its start, so no link on the way can change where that leads. */
const isPlain = (path: string) =>
  path.length <= LONGEST_PATH && path === posix.normalize(path) && !/^\/|\0|\/$/.test(path);

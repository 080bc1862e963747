import { posix } from 'node:path';
import type { ArchiveEntry, Spec } from '../../model/spec.js';
import { textOf } from '../../model/text.js';
import { repeatedKeys } from '../json-reader.js';
import { LOCK_FILE } from '../lock-file.js';
import { isConfigFile } from '../module/config-files.js';
import { IGNORE_FILE } from '../module/ignore-file.js';
import type { ModuleSnapshot } from '../module/snapshot.js';
import { looksForFiles, runsPrograms } from './path-inputs.js';

/** What the latest edition does for this module that the first did not. */
function gainsOf({ layout, module }: Spec, { entries }: ModuleSnapshot): string[] {
  const has = (name: string) => entries.some(({ path }) => path === name);
  const isWrapped = layout === 'wrapped';
  const runs = runsPrograms(entries);
  return [
    isWrapped && (runs || looksForFiles(entries)) && "relative paths lead to the module's files",
    isWrapped && has(LOCK_FILE) && `a change to its ${LOCK_FILE} moves its pins`,
    module.kind === 'local' && has(IGNORE_FILE) && `a new copy follows its ${IGNORE_FILE}`,
    runs && 'its programs can run an engine of their own, and find no git repository above the workdir',
    entries.some(repeatsBlocks) && 'a new copy counts every block of a JSON file that repeats a key',
  ].filter((gain) => gain !== false);
}

function repeatsBlocks({ path, content }: ArchiveEntry): boolean {
  if (!path.endsWith('.json') || !isConfigFile(posix.basename(path))) return false;
  try {
    return [...repeatedKeys(textOf(content))].some(({ key }) => key !== '//');
  } catch {
    // A folder that the module never calls may hold any text.
    return false;
  }
}

/** For the plan of an instance that has the first edition, or that is `leaving` it. */
export function editionNote(spec: Spec, snapshot: ModuleSnapshot, leaving: boolean): string | undefined {
  const gains = gainsOf(spec, snapshot).join('; ');
  if (leaving)
    return `From this plan on, the module runs as in a new instance: ${gains && `${gains}; `}a new copy keeps its links.`;
  return gains ? `This instance runs its module as release 0.1.0 did. After --upgrade, ${gains}.` : undefined;
}

import type { Spec } from '../../model/spec.js';
import { LOCK_FILE } from '../lock-file.js';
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
  ].filter((gain) => gain !== false);
}

/** For the plan of an instance that has the first edition, or that is `leaving` it. */
export function editionNote(spec: Spec, snapshot: ModuleSnapshot, leaving: boolean): string | undefined {
  const gains = gainsOf(spec, snapshot).join('; ');
  if (leaving)
    return `From this plan on, the module runs as in a new instance: ${gains && `${gains}; `}a new copy keeps its links.`;
  return gains ? `This instance runs its module as release 0.1.0 did. After --upgrade, ${gains}.` : undefined;
}

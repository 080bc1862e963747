import { posix } from 'node:path';
import type { Warning } from '../../model/changes.js';
import type { ArchiveEntry, Layout } from '../../model/spec.js';
import { textOf } from '../../model/text.js';
import { isConfigFile } from '../module/config-files.js';
import { levelsUp } from '../module/placement.js';
import type { ModuleSnapshot } from '../module/snapshot.js';

/** These find nothing where a file is missing, and report no error. */
const LOOKS = /\bfile(?:set|exists)\(|\bsource_dir\b/;
const RUNS = /\blocal-exec\b|"external"/;
const RELATIVE_PATH = /^[\w.][^\n*?[{]{0,1024}$/;

const mentions = (entries: ArchiveEntry[], pattern: RegExp) =>
  entries.some(({ path, content }) => content && isConfigFile(posix.basename(path)) && pattern.test(textOf(content)));

export const looksForFiles = (entries: ArchiveEntry[]): boolean => mentions(entries, LOOKS);
export const runsPrograms = (entries: ArchiveEntry[]): boolean => mentions(entries, RUNS);

/**
 * A copy is made without the inputs, so a path that arrives in one is checked here. `texts` has each variable's
 * strings. The result has the paths above the module that are in the copy, and a warning for those that lead astray.
 */
export function checkPathInputs(
  texts: Map<string, { strings: string[]; given: boolean }>,
  { entries, info }: ModuleSnapshot,
  layout: Layout,
): { outside: string[]; warnings: Warning[] } {
  const isBelow = (folder: string, path: string) => `${path}/`.startsWith(`${folder}/`);
  const outside = new Set<string>();
  const faults = new Map<string, string>();
  for (const [name, { strings, given }] of texts) {
    for (const text of new Set(strings.filter((one) => RELATIVE_PATH.test(one)))) {
      const path = posix.normalize(text).replace(/\/$/, '');
      const isAbove = levelsUp(path) > 0;
      if (isAbove && entries.some((entry) => isBelow(path, entry.path))) outside.add(path);
      // What a default names has been copied, if it is there.
      else if (isAbove && given) faults.set(name, 'is not in the copy of the module. Add it with --include');
      else if (info.ignored?.some((one) => isBelow(one, path)) && !entries.some((entry) => entry.path === path))
        faults.set(name, 'its .terraformignore leaves out. Add it with --include');
      else if (path === '.' && layout === 'wrapped')
        faults.set(
          name,
          'names the working directory. If the module lists that, put path.module before it, or use --root',
        );
    }
  }
  const warnings = [...(faults.size > 0 && looksForFiles(entries) ? faults : [])].map(([name, fault]) => ({
    summary: `The variable ${name} may name files that the module will not find`,
    detail: `It holds a relative path that ${fault}. Otherwise fileset() gives other files than in the module's own folder, and no error.`,
  }));
  return { outside: [...outside], warnings };
}

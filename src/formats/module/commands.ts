import { posix } from 'node:path';
import type { Warning } from '../../model/changes.js';
import type { ArchiveEntry } from '../../model/spec.js';
import { textOf } from '../../model/text.js';
import type { FolderFacts } from './extract.js';
import { levelsUp } from './placement.js';

/** These take a link for itself, and not for what it leads to. */
const MINDS_LINKS = /(?:^|[\s/(])(?:tar|zip|find|cp|rsync|rm|mv|du|docker|podman|sed\s+-i\S*)\s/;
/** A longer file is data, not a script. */
const LONGEST_SCRIPT = 64 * 1024;

/**
 * A wrapper's folder has a link to each file and folder of its module. Finds the commands to which that is not the
 * same: they make a path that the module also names by `path.module`, or they work on a link itself.
 */
export function commandCautions(folders: (FolderFacts & { path: string })[], entries: ArchiveEntry[]): Warning[] {
  const files = new Map(entries.map((entry) => [entry.path, entry]));
  const named = folders.flatMap(({ path, references }) =>
    references.flatMap(({ base, text, use }) => (base === 'module' && use !== 'guess' ? posix.join(path, text) : [])),
  );
  const made = new Set(named.map(firstName).filter((name) => /\w/.test(name) && !files.has(name)));
  const linked = (path: string) => path === '.' || path === '*' || (!path.includes('/') && files.has(path));

  return folders.flatMap(({ path: folder, commands }) =>
    commands.flatMap(({ text, file }): Warning[] => {
      const scripts = [text.replaceAll('${path.module}', folder), text]
        .flatMap(pathsIn)
        .flatMap((path) => scriptAt(files.get(path)));
      const steps = [text, ...scripts].flatMap(stepsOf);
      const clash = steps
        .flatMap(pathsIn)
        .map(firstName)
        .find((name) => made.has(name));
      const link = steps
        .filter((step) => MINDS_LINKS.test(step))
        .flatMap(pathsIn)
        .find(linked);
      if (clash === undefined && link === undefined) return [];
      const fault =
        clash === undefined
          ? `It works on "${link}". In the working directory each of the module's files and folders is a link.`
          : `It names "${clash}" from the working directory, and the module also names it from path.module. ` +
            'What is not in the copy yet is made in only one of the two.';
      return [
        {
          summary: "A command may act otherwise than in the module's own folder",
          detail: `${fault} Give it \`working_dir = path.module\`, or run the module with --root.`,
          where: posix.join(folder, file),
        },
      ];
    }),
  );
}

/** The commands of a script that run before it changes directory. */
function stepsOf(script: string): string[] {
  const steps = script.split(/\n|&&|\|\||[;|]/).filter((step) => !/^\s*#/.test(step));
  const leaves = steps.findIndex((step) => /^[\s(]*(?:cd|pushd)\s/.test(step));
  return leaves === -1 ? steps : steps.slice(0, leaves);
}

/** The words of a command that could be relative paths. */
function pathsIn(command: string): string[] {
  return command
    .split(/[\s"'<>()=,;&|]+/)
    .filter((word) => /^[\w.*][\w./*-]*$/.test(word))
    .map((word) => posix.normalize(word).replace(/\/$/, ''));
}

function firstName(path: string): string {
  const names = path.split(/[\s"';]/)[0]?.split('/') ?? [];
  return names.slice(0, levelsUp(path) + 1).join('/');
}

function scriptAt({ content }: Partial<ArchiveEntry> = {}): string[] {
  const text = content && content.length <= LONGEST_SCRIPT ? textOf(content) : '';
  return /^#!.*sh\b/.test(text) ? [text] : [];
}

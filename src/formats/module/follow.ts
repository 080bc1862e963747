import { basename, join, relative } from 'node:path';
import type { Edition } from '../../model/edition.js';
import { invalid } from '../../model/errors.js';
import type { Layout } from '../../model/spec.js';
import { textOf } from '../../model/text.js';
import { lineAt } from '../files/text.js';
import type { Copy } from './copy.js';
import { below, isLeftOut, isStateFile, isWithin, type Location, namesIn, statOf } from './disk.js';
import { isInWrapperFolder, levelsUp } from './placement.js';
import type { PathReference } from './references.js';

export interface Surroundings {
  copy: Copy;
  layout: Layout;
  edition: Edition;
  /** Gathers the paths above the module's folder that may be named from the working directory. */
  outside: Set<string>;
  /** The module that the user named. */
  top: Location;
  include: string[];
  packageDir?: string;
}

/** A pattern that stays in one folder, and matches none of the engine's files or Tempeh's. */
const BY_EXTENSION = /^(?:\.\/)?\*\.(?!tf|tofu|json|hcl|env)\w+$/;

/** Makes sure that a literal path in `folder` means the same in a workdir: its target is copied, or it is refused. */
export async function follow(
  reference: PathReference & { file: string },
  folder: Location,
  { copy, layout, edition, top, include, packageDir, outside }: Surroundings,
): Promise<void> {
  const { use } = reference;
  const where = () => position(reference, folder, copy);
  const fromWrapper = reference.base === 'cwd' && layout === 'wrapped';
  const findsNothing = fromWrapper && edition === 1;
  if (findsNothing && use !== 'read') return;

  for (const { step, prefix, open } of readings(reference)) {
    const target = below(reference.base === 'cwd' ? top : folder, step);
    if (target.path.split('/').includes('.terraform')) continue;
    if (packageDir && !isWithin(packageDir, target.real)) {
      if (use !== 'read' || fromWrapper) continue;
      throw invalid(`${where()}: this path leaves the module's package. Use a package that holds all its files.`);
    }
    const targets = await existing(target, prefix);
    if (targets.length === 0) continue;
    const isTop = relative(target.real, top.real) === '';
    const holdsModule = !prefix && !isTop && isWithin(target.real, top.real);
    const listsWrapper = reference.lists && (holdsModule || (isTop && !BY_EXTENSION.test(reference.text)));
    const missesWrapper = listsWrapper || targets.some(({ path }) => isInWrapperFolder(path));
    if (fromWrapper && use === 'read' && (findsNothing || missesWrapper)) {
      throw invalid(
        `${where()}: "${reference.text}" is relative to the working directory, which is not the module's folder ` +
          `once Tempeh wraps it. Begin the path with \${path.module}/, or use ${missesWrapper ? '--root' : '--upgrade'}.`,
      );
    }
    if (holdsModule && use === 'guess') continue;
    if (fromWrapper) for (const { path } of targets) if (levelsUp(path) > 0) outside.add(path);
    if (holdsModule && open && !packageDir) {
      if (include.some((path) => isWithin(target.real, path) || isWithin(path, target.real))) continue;
      throw invalid(
        `${where()}: this path is computed, and could lead anywhere in ${target.real}. ` +
          'Name the files or folders that it needs with --include.',
      );
    }
    if (holdsModule && use === 'named') await copy.addSurroundings(target);
    else for (const each of targets) await take(each);
  }

  async function take(target: Location): Promise<void> {
    if (!isStateFile(basename(target.real)) || include.includes(target.real))
      await copy.add(target, `a path in ${join(folder.real, reference.file)}`);
    else if (use !== 'guess') {
      throw invalid(
        `${where()}: ${target.real} is a state file, and a copy of it would go stale. ` +
          'Use its absolute path, or name that very file with --include.',
      );
    }
  }
}

/** A path, or with `prefix` the names in that folder which begin so. `open` means that an expression decides. */
interface Reading {
  step: string;
  prefix?: string;
  open?: boolean;
}

/** In a command the path ends at a space, and in a file's name it does not, so each ending is tried. */
function readings({ text, computed, use }: PathReference): Reading[] {
  const start = text.slice(0, 1024);
  const endings = use === 'read' ? [] : [...start.matchAll(/[\s';|&)<>,:]/g)].slice(0, 8).map(({ index }) => index);
  return [...endings, start.length].flatMap((end): Reading[] => {
    const path = start.slice(0, end);
    const glob = path.search(/[*?[{]/);
    const open = glob === -1 && computed && end === start.length;
    if (glob === -1 && !open) return [{ step: path }];
    const fixed = open ? path : path.slice(0, glob);
    const slash = fixed.lastIndexOf('/') + 1;
    if (fixed.slice(slash) === '..') return [{ step: fixed, open }];
    return [{ step: fixed.slice(0, slash), prefix: fixed.slice(slash), open }];
  });
}

async function existing(target: Location, prefix: string | undefined): Promise<Location[]> {
  const stats = await statOf(target.real);
  if (!prefix) return stats ? [target] : [];
  const names = stats?.isDirectory() ? await namesIn(target.real) : [];
  return names.filter((name) => name.startsWith(prefix) && !isLeftOut(name)).map((name) => below(target, name));
}

/** The parser gives no positions for a whole file, so the line is that of the path's first mention. */
function position({ file, text }: PathReference & { file: string }, folder: Location, copy: Copy): string {
  const source = textOf(copy.filesIn(folder).get(file));
  const offset = (text ? [`"${text}`, `}/${text}`] : [])
    .map((form) => source.indexOf(form))
    .find((index) => index !== -1);
  return `${join(folder.real, file)}${offset === undefined ? '' : `, line ${lineAt(source, offset)}`}`;
}

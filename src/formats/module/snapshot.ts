import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import type { Warning } from '../../model/changes.js';
import { type Edition, LATEST_EDITION } from '../../model/edition.js';
import { invalid, unlessInvalid } from '../../model/errors.js';
import type { ArchiveEntry, EngineName, Layout } from '../../model/spec.js';
import { commandCautions } from './commands.js';
import { isConfigFile } from './config-files.js';
import { Copy } from './copy.js';
import { below, isWithin, type Location, namesIn, statOf } from './disk.js';
import { withoutEncryption } from './encryption.js';
import type { FolderFacts } from './extract.js';
import { type FactsCache, readFolder } from './folder.js';
import { follow, type Surroundings } from './follow.js';
import { combineFacts, type ModuleDetails } from './info.js';
import { levelsUp, placedName } from './placement.js';

export interface SnapshotOptions {
  /** Absolute paths of more files and folders to copy. */
  include: string[];
  layout: Layout;
  /** Decides whether `.tofu` files count. The default is tofu. */
  engine?: EngineName;
  /** The default is the latest. */
  edition?: Edition;
  /** The downloaded package that holds the module. All of it is copied, and nothing outside it. */
  packageDir?: string;
  cache?: FactsCache;
}

export interface ModuleSnapshot {
  /** Paths are relative to the module's folder. The same files always give the same entries. */
  entries: ArchiveEntry[];
  folder: string;
  info: ModuleDetails;
  digest?: string | undefined;
  include?: string[] | undefined;
}

const MOST_IGNORED = 100;

/** Copies a module with everything local that it calls or names, and reads what it declares. */
export async function snapshotModule(dir: string, options: SnapshotOptions): Promise<ModuleSnapshot> {
  const stats = await statOf(dir);
  if (!stats) throw invalid(`The module ${dir} does not exist. Check the path.`);
  if (!stats.isDirectory()) throw invalid(`The module ${dir} is a file. Give the folder that holds it.`);
  const top = { real: await realpath(dir), path: '.' };
  const packageDir = options.packageDir && (await realpath(options.packageDir));
  // A download's own folder has no lasting name.
  const folder = top.real === packageDir ? 'module' : basename(top.real);
  const { layout, engine = 'tofu', edition = LATEST_EDITION, cache } = options;
  const copy = new Copy(top.real, placedName(layout, folder), {
    boundary: packageDir,
    keepsLinks: edition > 1,
    // The engine downloads all of a package, whatever its author keeps out of uploads.
    followsIgnoreFiles: edition > 1 && !packageDir,
  });
  const at = (real: string): Location => ({ real, path: relative(top.real, real).split(sep).join('/') || '.' });
  const include = await Promise.all(options.include.map((path) => included(path, dir, top.real)));
  const includedAt = include.map((path) => at(path).path);
  const outside = new Set(includedAt.filter((path) => levelsUp(path) > 0));
  const surroundings: Surroundings = { copy, layout, edition, top, include, packageDir, outside };
  const nested: (Location & { facts: FolderFacts })[] = [];

  const visit = async (named: Location, why: string, callers: string[]): Promise<FolderFacts> => {
    // Checked first, so that a wrong path does not copy a home folder before it is refused.
    await requireConfig(named.real, why);
    const location = await copy.add(named, why);
    const facts = await readFolder(location.real, copy.filesIn(location), { engine, edition, cache });
    if (!facts) throw invalid(`${location.real} holds no configuration that ${engine} reads. Add a .tf file.`);
    for (const reference of facts.references) await follow(reference, location, surroundings);
    for (const { name, source, file } of facts.calls) {
      if (!/^\.\.?(?:[\\/]|$)/.test(source)) continue;
      const [step = '', ...computed] = source.replaceAll('\\', '/').split('${');
      const call = `module "${name}" in ${join(location.real, file)}`;
      const chain = [...callers, location.real];
      if (computed.length === 0) {
        await visitChild(below(location, step), call, chain);
        continue;
      }
      await follow({ base: 'module', text: step, computed: true, use: 'read', file }, location, surroundings);
      // Any of these may be the one that it calls, and the others need not be sound.
      for (const child of edition > 1 ? await candidatesFor(location, step) : [])
        await visitChild(child, call, chain).catch(unlessInvalid);
    }
    return facts;
  };

  const visitChild = async (location: Location, call: string, callers: string[]): Promise<void> => {
    const child = await called(location, call, packageDir);
    if (callers.includes(child.real)) throw invalid(`The ${call} calls itself. Break the cycle.`);
    if (nested.some(({ path, real }) => path === child.path && real === child.real)) return;
    nested.push({ ...child, facts: await visit(child, `the ${call}`, callers) });
  };

  const facts = await visit(top, 'the module', []);
  // Level by level, leaving out the folder below, so that each file is copied once and at its shortest path.
  for (let inner = top.real; packageDir && isWithin(packageDir, dirname(inner)); inner = dirname(inner)) {
    await copy.addSurroundings(at(dirname(inner)), [inner]);
  }
  for (const path of include) await copy.add(at(path), '--include');
  const entries = facts.info.hasEncryption ? await withoutEncryption(copy.entries(), engine) : copy.entries();
  const folders = [{ path: '.', ...facts }, ...nested.map(({ path, facts }) => ({ path, ...facts }))];
  const inWrapper = layout === 'wrapped' && edition > 1;
  const found = {
    outside: inWrapper ? [...outside].sort() : [],
    ignored: copy.ignored().slice(0, MOST_IGNORED),
    cautions: [...[...copy.givenUp].map(tooLarge), ...(inWrapper ? commandCautions(folders, entries) : [])],
  };
  return {
    entries,
    folder,
    info: {
      ...combineFacts(facts, nested),
      ...Object.fromEntries(Object.entries(found).filter(([, all]) => all.length > 0)),
    },
    digest: digestOf(entries),
    ...(include.length > 0 && { include: includedAt }),
  };
}

const tooLarge = (path: string): Warning => ({
  summary: `The folder ${path} is too large to be copied with the module`,
  detail:
    'The copy has only what the module calls, or names by a literal path. A script or a computed path finds nothing ' +
    'else there. For a local module, name what it needs with --include.',
});

/** The folders that a computed source could name, given its literal start. */
async function candidatesFor(caller: Location, start: string): Promise<Location[]> {
  const slash = start.lastIndexOf('/') + 1;
  const parent = below(caller, start.slice(0, slash));
  const names = (await statOf(parent.real))?.isDirectory() ? await namesIn(parent.real) : [];
  const all = names.filter((name) => name.startsWith(start.slice(slash))).map((name) => below(parent, name));
  return all.filter(({ real }) => !isWithin(real, caller.real));
}

/** Of a file's mode only the owner's execute bit counts, as in git: the rest follows from each checkout's umask. */
export function digestOf(entries: ArchiveEntry[]): string {
  const hash = createHash('sha256');
  for (const { path, mode, content, link } of entries)
    hash.update(JSON.stringify([path, mode & 0o100, link ?? content?.length])).update(content ?? '');
  return hash.digest('hex');
}

async function requireConfig(folder: string, what: string): Promise<void> {
  if ((await namesIn(folder)).some(isConfigFile)) return;
  throw invalid(`${folder} holds no .tf or .tofu files. Check the path of ${what}.`);
}

async function called({ real, path }: Location, call: string, packageDir: string | undefined): Promise<Location> {
  if (packageDir && !isWithin(packageDir, real)) {
    throw invalid(`The ${call} lies outside its package. Name the whole package, with //FOLDER for the module.`);
  }
  if (!(await statOf(real))?.isDirectory())
    throw invalid(`The ${call} needs ${real}, which is missing. Check its source.`);
  return { real: await realpath(real), path };
}

/** An included path as seen from the module's real folder, which differs if the module was named through a link. */
async function included(path: string, dir: string, realDir: string): Promise<string> {
  if (!(await statOf(path))) throw invalid(`--include ${path} does not exist. Check the path.`);
  const beside = resolve(realDir, relative(resolve(dir), path));
  const same = (await statOf(beside)) && (await realpath(beside)) === (await realpath(path));
  return same ? beside : join(await realpath(dirname(path)), basename(path));
}

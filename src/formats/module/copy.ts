import { readFile, realpath } from 'node:fs/promises';
import { posix, relative, sep } from 'node:path';
import { invalid, TempehError } from '../../model/errors.js';
import { LIMITS, mebibytes } from '../../model/limits.js';
import type { ArchiveEntry } from '../../model/spec.js';
import { isEngineFile } from './config-files.js';
import { below, isLeftOut, isWithin, type Location, namesIn, statOf, unreadable } from './disk.js';
import { IGNORE_FILE, type Ignores, readIgnoreFile } from './ignore-file.js';
import { levelsUp, PADDING } from './placement.js';

export interface CopyRules {
  /** Nothing outside this folder is read. */
  boundary?: string | undefined;
  /** A link that stays inside the module's folder stays a link. Any other is replaced by what it leads to. */
  keepsLinks: boolean;
  followsIgnoreFiles: boolean;
}

/** How a file or folder came to be copied. */
interface Walk {
  why: string;
  /** Folders that are not to be entered. */
  except: string[];
  ignores: Ignores[];
  /** The module may need none of it, so what cannot be copied is passed over. */
  optional: boolean;
}

class TooLarge extends TempehError {}

/** The files gathered for one module. */
export class Copy {
  #entries = new Map<string, ArchiveEntry>();
  /** Where on disk each path came from. */
  #walked = new Map<string, string>();
  #bytes = 0;
  readonly #ignored = new Set<string>();
  /** The folders that the module may not need, and that were too large to take along. */
  readonly givenUp = new Set<string>();

  /** `name` is what the module's folder is called in a workdir. */
  constructor(
    private readonly moduleDir: string,
    private readonly name: string,
    private readonly rules: CopyRules,
  ) {}

  /**
   * Adds a file or a folder, even one that is ignored, and returns its place once links are followed.
   * `why` tells the user how it came to be copied.
   */
  async add(location: Location, why: string): Promise<Location> {
    return this.#add(location, { why, except: [], ignores: [], optional: false });
  }

  /** Adds a folder above the module's, as far as it can be copied. If it passes a limit, none of it is added. */
  async addSurroundings(location: Location, except: string[] = []): Promise<void> {
    if (this.givenUp.has(location.path)) return;
    const before = [new Map(this.#entries), new Map(this.#walked), this.#bytes] as const;
    try {
      await this.#add(location, { why: 'its surroundings', except, ignores: [], optional: true });
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      [this.#entries, this.#walked, this.#bytes] = before;
      this.givenUp.add(location.path);
    }
  }

  /** The files directly in a folder that has been added, by name. */
  filesIn(location: Location): Map<string, Uint8Array> {
    const folder = this.#placed(location);
    const files = new Map<string, Uint8Array>();
    for (const { path, content } of this.#entries.values()) {
      if (content && posix.dirname(path) === folder) files.set(posix.basename(path), content);
    }
    return files;
  }

  entries(): ArchiveEntry[] {
    return [...this.#entries.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** What an ignore file has kept out. */
  ignored(): string[] {
    return [...this.#ignored].filter((path) => !this.#walked.has(path)).sort();
  }

  async #add(location: Location, walk: Walk): Promise<Location> {
    const stats = await statOf(location.real);
    if (!stats || !(stats.isFile() || stats.isDirectory())) return location;
    if (walk.ignores.some((ignores) => ignores(location.path, stats.isDirectory()))) {
      this.#ignored.add(location.path);
      return location;
    }
    const real = await realpath(location.real);
    if (this.rules.boundary && !isWithin(this.rules.boundary, real)) {
      throw invalid(`${location.path} leads outside the module's package. Use a package that holds all its files.`);
    }
    const path = this.#placed(location);
    const target = this.#link(path, real);
    if (target) return this.#add(target, { ...walk, except: [], ignores: [] });

    const taken = this.#walked.get(path);
    // A linked folder is a plain one in the copy, so a `../` from within it lands among the link's neighbours.
    if (taken !== undefined && taken !== real) {
      throw invalid(
        `The module needs both ${taken} and ${real}, which a link makes the same path in its copy (${path}). ` +
          'Call the linked module by its real path, or rename one of the two.',
      );
    }
    if (taken !== undefined || walk.except.includes(real)) return location;
    this.#walked.set(path, real);
    this.#count(stats.isFile() ? stats.size : 0, location, walk.why);
    if (stats.isDirectory()) await this.#addFolder({ real, path }, walk);
    else {
      const content = await readFile(real).catch(unreadable(location.real));
      this.#entries.set(path, { path, mode: stats.mode & 0o777, content });
    }
    return location;
  }

  async #addFolder(folder: Location, walk: Walk): Promise<void> {
    const { real, path } = folder;
    if (!/(?:^|\/)\.{1,2}$/.test(path)) this.#entries.set(path, { path, mode: 0o755 });
    const names = await namesIn(real, walk.optional);
    const hasRules = this.rules.followsIgnoreFiles && names.includes(IGNORE_FILE);
    const inner: Walk = {
      ...walk,
      // A link back to a folder that is being copied adds nothing new, and would never end.
      except: [...walk.except, real],
      ignores: hasRules ? [...walk.ignores, await readIgnoreFile(folder)] : walk.ignores,
    };
    for (const name of names.filter((one) => !isLeftOut(one))) {
      await this.#add(below(folder, name), inner).catch((error) => {
        if (!walk.optional || error instanceof TooLarge || !(error instanceof TempehError)) throw error;
      });
    }
  }

  /** Where `path` leads by a link that the copy keeps, if it does. */
  #link(path: string, real: string): Location | undefined {
    if (!this.rules.keepsLinks || levelsUp(path) > 0 || !isWithin(this.moduleDir, real)) return undefined;
    const steps = relative(this.moduleDir, real).split(sep);
    const target = { real, path: steps.join('/') || '.' };
    if (target.path === path || steps.some(isLeftOut)) return undefined;
    for (let above = posix.dirname(path); above !== '.'; above = posix.dirname(above))
      if (this.#entries.get(above)?.link !== undefined) return target;
    // Tempeh reads these too, and the engine cannot tell a link from its content.
    if (isEngineFile(posix.basename(path))) return undefined;
    const link = posix.relative(`/${posix.dirname(path)}`, `/${target.path}`) || '.';
    this.#walked.set(path, real);
    this.#entries.set(path, { path, mode: 0o777, link });
    return target;
  }

  /** Catches the paths that would land on the module's own folder, or on one above it. */
  #placed({ real, path }: Location): string {
    const levels = levelsUp(path);
    const [first, ...rest] = path.split('/').slice(levels);
    if (levels === 0 || first !== (levels === 1 ? this.name : PADDING)) return path;
    if (levels === 1 && isWithin(this.moduleDir, real)) return rest.join('/') || '.';
    throw invalid(`The module needs ${real}, but Tempeh uses the name "${first}" at that level itself. Rename it.`);
  }

  #count(bytes: number, { real }: Location, why: string): void {
    this.#bytes += bytes;
    const tooMany = this.#walked.size > LIMITS.moduleFiles;
    if (!tooMany && this.#bytes <= LIMITS.moduleBytes) return;
    const limit = tooMany ? `${LIMITS.moduleFiles.toLocaleString('en')} files` : mebibytes(LIMITS.moduleBytes);
    throw new TooLarge(
      'invalid-input',
      `The module's copy passes the limit of ${limit} at ${real}, which is part of ${why}. ` +
        (this.rules.followsIgnoreFiles
          ? `List what the module does not need in a ${IGNORE_FILE} file, or narrow that path.`
          : 'Move out what the module does not need, or narrow that path.'),
    );
  }
}

import { randomUUID } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errnoOf, TempehError } from '../model/errors.js';
import { folderName, nameOfFolder } from '../model/names.js';

const CLAIM = '.tempeh-run';
const LONGEST_CLAIM = 255;
const OWNER = 'owner.json';
/** A supervisor's unwritten journal records, encrypted. While this exists, the run holds state that the store lacks. */
/** Holds the records that a supervisor could not write to its journal. A later release must find it by this name. */
export const UNWRITTEN_FILE = 'aside';

/** Kept in a run's scratch. Other releases read it, and remove a run whose owner they cannot, so only add to it. */
export interface Owner {
  pid: number;
  /** Tells the process from a later one with its id, as after a container restarts. */
  started?: string | undefined;
  /** The id of the instance's store. One home, and so one work directory, may serve several. */
  store: string;
  instance: string;
  /** Set once a supervisor owns the run. */
  journal?: string;
}

/**
 * The two private folders of one chain. `path` depends only on the instance, because modules put it in their
 * state. `scratch` is the chain's own, and holds what the module must not see: variable files and the plan.
 */
export class Workdir {
  readonly path: string;
  readonly scratch: string;

  constructor(
    readonly root: string,
    readonly instance: string,
    readonly run: string,
  ) {
    this.path = join(root, 'instances', folderName(instance));
    this.scratch = join(root, 'runs', folderName(run));
  }

  /** Makes both afresh. What an earlier run left is moved to that run's scratch, to go when it goes. */
  create(store: string): void {
    const claimant = this.#claimant();
    const earlier = claimant && new Workdir(this.root, this.instance, claimant).scratch;
    const owner = earlier && readOwner(earlier);
    if (owner && owner.store !== store && isAlive(owner)) {
      throw new TempehError(
        'unavailable',
        `${this.path} is in use for another store's ${this.instance}. Nothing was changed. Try again when that has ` +
          'ended, or give each store a TEMPEH_WORK_DIR of its own.',
      );
    }
    for (const folder of [dirname(this.path), this.scratch]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.own({ pid: process.pid, store, instance: this.instance });
    const moved = earlier && this.#moveTo(earlier);
    if (!moved) this.#moveTo(this.scratch);
    mkdirSync(this.path, { mode: 0o700 });
    writeFileSync(join(this.path, CLAIM), this.run);
  }

  own(owner: Owner): void {
    const file = join(this.scratch, OWNER);
    writeFileSync(`${file}.new`, JSON.stringify({ ...owner, started: startOf(owner.pid) }));
    renameSync(`${file}.new`, file);
  }

  /** Removes the scratch, and the workdir unless a later run has taken it over. */
  async remove(): Promise<void> {
    if (this.#claimant() === this.run && !this.#moveTo(this.scratch)) await removeTree(this.path);
    await removeTree(this.scratch);
  }

  /** Removes the clear text that a kept run no longer needs. */
  shred(): void {
    for (const name of orAbsent(() => readdirSync(this.scratch)) ?? []) {
      const keep = name === OWNER || name === UNWRITTEN_FILE || name.startsWith('workdir-');
      if (!keep) rmSync(join(this.scratch, name), { recursive: true, force: true });
    }
  }

  /** Every run under `root`, with its owner where that can be read. */
  static list(root: string): { scratch: string; workdir?: Workdir; owner?: Owner }[] {
    const runs = join(root, 'runs');
    return (
      orAbsent(() => readdirSync(runs))?.map((name) => {
        const scratch = join(runs, name);
        const owner = readOwner(scratch);
        if (!owner) return { scratch };
        return { scratch, owner, workdir: new Workdir(root, owner.instance, nameOfFolder(name)) };
      }) ?? []
    );
  }

  /** The module can write there, so the claim may be a link, a pipe or a path. */
  #claimant(): string | undefined {
    const file = join(this.path, CLAIM);
    const found = orAbsent(() => lstatSync(file));
    const isSound = found?.isFile() && found.size <= LONGEST_CLAIM && found.mode & 0o400;
    const run = isSound ? orAbsent(() => readFileSync(file, 'utf8')) : undefined;
    return run && !/[/\0]|^\.+$/.test(run) ? run : undefined;
  }

  #moveTo(folder: string): boolean {
    const move = () => {
      renameSync(this.path, join(folder, `workdir-${randomUUID().slice(0, 8)}`));
      return true;
    };
    return orAbsent(move) ?? false;
  }
}

/** A power cut can leave the file empty or garbled. */
function readOwner(scratch: string): Owner | undefined {
  const text = orAbsent(() => readFileSync(join(scratch, OWNER), 'utf8')) ?? '';
  try {
    const owner = JSON.parse(text) as Owner;
    return owner.pid > 0 && typeof owner.instance === 'string' ? owner : undefined;
  } catch {
    return undefined;
  }
}

export function isAlive({ pid, started }: Pick<Owner, 'pid' | 'started'>): boolean {
  try {
    // Signal 0 only asks.
    process.kill(pid, 0);
  } catch (error) {
    if (errnoOf(error) !== 'EPERM') return false;
  }
  return startOf(pid) === started;
}

/** When a live process started, where the system has `/proc`. */
export function startOf(pid: number): string | undefined {
  const fields = orAbsent(() => readFileSync(`/proc/${pid}/stat`, 'utf8'))
    ?.replace(/^.*\) /s, '')
    .split(' ');
  return fields?.[0] === 'Z' ? 'dead' : fields?.[19];
}

export function isClaimFile(relativePath: string): boolean {
  return relativePath === CLAIM;
}

function orAbsent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ESRCH'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Modules leave read-only folders behind, such as Go's module cache. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true, maxRetries: 2 });
  } catch {
    makeWritable(path);
    await rm(path, { recursive: true, force: true });
  }
}

function makeWritable(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) makeWritable(join(folder, entry.name));
  }
}

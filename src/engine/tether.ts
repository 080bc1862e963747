import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { INFO_FD, underBubblewrap } from './sandbox/bubblewrap.js';
import { SandboxProcesses, signalTo } from './sandbox/processes.js';
import type { Confinement, Grants } from './sandbox/sandbox.js';

/** Remembers the last line it was sent, and kills those groups once its pipe closes, however that comes about. */
const WATCHDOG = 'while read -r line; do live=$line; done; for id in $live; do kill -s KILL -- "-$id"; done';
const STDERR_TAIL = 64 * 1024;
/** A process that left the group may hold the pipes open for ever. */
const PIPE_GRACE_MS = 1000;
/** Far less than it takes the system to come round to an id again. */
const GROUP_WATCH_MS = 100;
/** bwrap adds this to the number of the signal that ended its program. */
const SIGNALLED = 128;
const BRIEF_MS = 60_000;

export interface ProcessEnd {
  /** Absent when it died by a signal or never started. */
  code: number | undefined;
  /** The tail, or why it could not start. */
  stderr: string;
}

export interface TetheredProcess {
  stdout: Readable | null;
  ended: Promise<ProcessEnd>;
  /** Signals the leader alone. */
  interrupt(): void;
  /** Kills the whole group. */
  kill(): void;
}

export interface SpawnOptions {
  cwd: string;
  env: Record<string, string>;
  /** An open file. Without one, stdout is a pipe that the caller must read. */
  stdoutFd?: number;
  sandbox?: (Confinement & Grants) | undefined;
}

/**
 * Starts programs, each in a session and process group of its own, so that none has a terminal or hears its Ctrl-C.
 * A group is killed when its leader is, when the tether is released, and when this process dies. What a leader that
 * exits by itself leaves in the background, such as a tunnel, runs on until then. Every engine and provider that
 * works for a module starts here, and so this is where the sandbox is put around it.
 */
export class Tether {
  readonly #live = new Map<number, TetheredProcess>();
  /** Groups that have outlived their leaders, each with the timer that sees it end. */
  readonly #leaderless = new Map<number, NodeJS.Timeout>();
  /** By group. */
  readonly #sandboxes = new Map<number, SandboxProcesses>();
  /** The names of the background processes that `release` has killed. */
  readonly strays: string[] = [];
  #released = false;
  readonly #watchdog = execa('/bin/sh', ['-c', WATCHDOG], {
    cwd: '/',
    env: {},
    extendEnv: false,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    reject: false,
  });

  spawn(file: string, args: string[], { cwd, env, stdoutFd, sandbox }: SpawnOptions): TetheredProcess {
    if (this.#released) throw new Error('The run has ended.');
    const boxed = sandbox && underBubblewrap(sandbox, { file, args, cwd, env });
    const program = sandbox?.bwrap ?? file;
    const child = execa(program, boxed?.args ?? args, {
      ...(boxed ? { cwd: '/', env: {} } : { cwd, env }),
      extendEnv: false,
      detached: true,
      // execa takes any descriptor, though its types list only the first few.
      stdio: ['ignore', (stdoutFd ?? 'pipe') as 'pipe', 'pipe', ...((boxed ? [boxed.variables, 'pipe'] : []) as [])],
      buffer: false,
      reject: false,
    });
    const { pid } = child;
    const inside = boxed && pid ? new SandboxProcesses(child.stdio.at(INFO_FD) as Readable) : undefined;
    let stderr = '';
    child.stderr?.setEncoding('utf8').on('data', (chunk: string) => {
      stderr = (stderr + chunk).slice(-STDERR_TAIL);
    });
    const send = (group: boolean, signal: NodeJS.Signals) => {
      // Once a process has been reaped, its id may be someone else's.
      if (pid === undefined || !this.#live.has(pid)) return;
      signalTo(group ? -pid : pid, signal);
    };
    const tethered: TetheredProcess = {
      stdout: child.stdout,
      ended: child.then((result) => ({
        code: inside && (result.exitCode ?? 0) > SIGNALLED ? undefined : result.exitCode,
        stderr: pid === undefined ? `Could not start ${program}: ${result.code ?? result.originalMessage}` : stderr,
      })),
      interrupt: () => (inside ? void inside.interrupt() : send(false, 'SIGINT')),
      kill: () => send(true, 'SIGKILL'),
    };
    if (pid === undefined) return tethered;

    this.#live.set(pid, tethered);
    if (inside) this.#sandboxes.set(pid, inside);
    this.#tellWatchdog();
    child.once('exit', (code) => {
      if ((code === 0 || code === 1) && !this.#released) this.#keepUntilRelease(pid);
      else tethered.kill();
      this.#live.delete(pid);
      this.#tellWatchdog();
      const timer = setTimeout(() => {
        child.stdout?.destroy();
        child.stderr?.destroy();
      }, PIPE_GRACE_MS);
      void tethered.ended.then(() => clearTimeout(timer));
    });
    return tethered;
  }

  /** Kills whatever still runs, and resolves when it is gone. */
  async release(): Promise<void> {
    this.#released = true;
    const live = [...this.#live.values()];
    for (const each of live) each.kill();
    await Promise.all([this.#killLeaderless(), ...live.map(({ ended }) => ended)]);
    await Promise.all([...this.#sandboxes.values()].map((inside) => inside.end()));
    this.#watchdog.stdin.end();
    await this.#watchdog;
  }

  /** A group's id is not given out again while it has a member, so it is dropped as soon as it has none. */
  #keepUntilRelease(group: number): void {
    if (!signalTo(-group, 0)) return;
    const watch = setInterval(() => signalTo(-group, 0) || this.#drop(group), GROUP_WATCH_MS);
    this.#leaderless.set(group, watch.unref());
  }

  async #killLeaderless(): Promise<void> {
    if (this.#leaderless.size === 0) return;
    this.strays.push(...(await this.#nameLeaderless()));
    for (const group of [...this.#leaderless.keys()]) {
      signalTo(-group, 'SIGKILL');
      this.#drop(group);
    }
  }

  async #nameLeaderless(): Promise<string[]> {
    const sandboxes = [...this.#leaderless.keys()].flatMap((group) => this.#sandboxes.get(group) ?? []);
    if (sandboxes.length > 0) return (await Promise.all(sandboxes.map((inside) => inside.strays()))).flat();
    const listed = await execa('ps', ['-A', '-o', 'pgid=,stat=,comm='], { reject: false });
    if (listed.failed) return ['its name is not known'];
    const rows = [...listed.stdout.matchAll(/^ *(\d+) +[^Z ]\S* +(.+)$/gm)];
    return rows.flatMap(([, group, name = '']) => (this.#leaderless.has(Number(group)) ? name : []));
  }

  #drop(group: number): void {
    clearInterval(this.#leaderless.get(group));
    this.#leaderless.delete(group);
    this.#tellWatchdog();
  }

  #tellWatchdog(): void {
    const groups = [...this.#live.keys(), ...this.#leaderless.keys()];
    if (this.#watchdog.stdin.writable) this.#watchdog.stdin.write(`${groups.join(' ')}\n`);
  }
}

/** Runs a short command to its end. One that takes longer than `BRIEF_MS` is killed. */
export async function outputOf(
  file: string,
  args: string[],
  options: SpawnOptions,
): Promise<ProcessEnd & { stdout: string }> {
  const tether = new Tether();
  const deadline = setTimeout(() => void tether.release(), BRIEF_MS);
  try {
    const { stdout, ended } = tether.spawn(file, args, options);
    const [printed, end] = await Promise.all([stdout ? text(stdout).catch(() => '') : '', ended]);
    return { ...end, stdout: printed };
  } finally {
    clearTimeout(deadline);
    await tether.release();
  }
}

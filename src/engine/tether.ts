import type { Readable } from 'node:stream';
import { execa } from 'execa';

/** Remembers the last line it was sent, and kills those groups once its pipe closes, however that comes about. */
const WATCHDOG = 'while read -r line; do live=$line; done; for id in $live; do kill -s KILL -- "-$id"; done';
const STDERR_TAIL = 64 * 1024;
/** A process that left the group may hold the pipes open for ever. */
const PIPE_GRACE_MS = 1000;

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
}

/**
 * Starts programs, each in a session and process group of its own, so that none has a terminal or hears its Ctrl-C.
 * A group is killed when its leader exits, when the tether is released, and when this process dies.
 */
export class Tether {
  readonly #live = new Map<number, TetheredProcess>();
  #released = false;
  readonly #watchdog = execa('/bin/sh', ['-c', WATCHDOG], {
    cwd: '/',
    env: {},
    extendEnv: false,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    reject: false,
  });

  spawn(file: string, args: string[], { cwd, env, stdoutFd }: SpawnOptions): TetheredProcess {
    if (this.#released) throw new Error('The run has ended.');
    const child = execa(file, args, {
      cwd,
      env,
      extendEnv: false,
      detached: true,
      // execa takes any descriptor, though its types list only the first few.
      stdio: ['ignore', (stdoutFd ?? 'pipe') as 'pipe', 'pipe'],
      buffer: false,
      reject: false,
    });
    const { pid } = child;
    let stderr = '';
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-STDERR_TAIL);
    });
    const send = (group: boolean, signal: NodeJS.Signals) => {
      // Once a process has been reaped, its id may be someone else's.
      if (pid === undefined || !this.#live.has(pid)) return;
      try {
        process.kill(group ? -pid : pid, signal);
      } catch {
        // Nothing is left of it.
      }
    };
    const tethered: TetheredProcess = {
      stdout: child.stdout,
      ended: child.then((result) => ({
        code: result.exitCode,
        stderr: pid === undefined ? `Could not start ${file}: ${result.code ?? result.originalMessage}` : stderr,
      })),
      interrupt: () => send(false, 'SIGINT'),
      kill: () => send(true, 'SIGKILL'),
    };
    if (pid === undefined) return tethered;

    this.#live.set(pid, tethered);
    this.#tellWatchdog();
    child.once('exit', () => {
      tethered.kill();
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
    await Promise.all(live.map(({ ended }) => ended));
    this.#watchdog.stdin.end();
    await this.#watchdog;
  }

  #tellWatchdog(): void {
    if (this.#watchdog.stdin.writable) this.#watchdog.stdin.write(`${[...this.#live.keys()].join(' ')}\n`);
  }
}

import { readFileSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive, startOf } from '../workdir.js';

const LOOK_MS = 2;

/**
 * The processes of one sandbox, from outside. Its first is bwrap's own, which starts the program, takes in orphans and
 * passes no signal on. The kernel ends all the others before that one has ended.
 */
export class SandboxProcesses {
  readonly #first: Promise<{ pid: number; started: string } | undefined>;

  /** `info` is what bwrap writes to its `--info-fd`, which is nothing if it fails at once. */
  constructor(info: Readable) {
    this.#first = text(info)
      .catch(() => '')
      .then((said) => {
        const pid = Number(/"child-pid": *(\d+)/.exec(said)?.[1]);
        const started = pid ? startOf(pid) : undefined;
        return started && started !== 'dead' ? { pid, started } : undefined;
      });
  }

  /** Signals the program alone, as soon as it has been started. */
  async interrupt(): Promise<void> {
    for (const first = await this.#first; first && isAlive(first); await sleep(LOOK_MS)) {
      const [program] = childrenOf(first.pid);
      if (program) return void signalTo(program, 'SIGINT');
    }
  }

  /** The names of what the program has left in the background. */
  async strays(): Promise<string[]> {
    const first = await this.#first;
    const left = first && isAlive(first) ? childrenOf(first.pid) : [];
    return left.flatMap((pid) => readProc(`${pid}/comm`) || []);
  }

  /** Resolves when nothing is left that could change the workdir while the worker reads it. */
  async end(): Promise<void> {
    for (const first = await this.#first; first && isAlive(first); await sleep(LOOK_MS)) signalTo(first.pid, 'SIGKILL');
  }
}

/** The eldest first. */
function childrenOf(pid: number): number[] {
  return readProc(`${pid}/task/${pid}/children`).split(' ').filter(Boolean).map(Number);
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8').trim();
  } catch {
    return '';
  }
}

/** False if nothing is left to receive it. */
export function signalTo(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

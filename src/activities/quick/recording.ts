import type { Engine } from '../../engine/engine.js';
import type { RecordedSession } from '../../engine/proxy/recorder.js';

/** A clean check's provider calls. It holds the state's secrets and the spec's, and is sealed in the store. */
export interface Recording {
  /** As in the `QuickStanding` that goes with it. */
  basis: string;
  recordedAt: string;
  /** `asked` is the version that the spec names, if it names one. */
  engine: Pick<Engine, 'name' | 'version'> & { asked?: string | undefined };
  /** The spec's own. */
  env: Record<string, string>;
  /** How long the engine took. */
  ms: number;
  /** With `unstored`, each `configure` has a key of `UnstoredRequests` in place of its request. */
  sessions: RecordedSession[];
  unstored: boolean;
}

const MOST_CHARACTERS = 16 * 1024 * 1024;

/** The `Configure` requests that hold a value which is never stored. They last as long as this worker, if there is room. */
export class UnstoredRequests {
  readonly #requests = new Map<string, string>();
  #characters = 0;

  get(key: string): string | undefined {
    return this.#requests.get(key);
  }

  add(key: string, request: string): void {
    if (!this.#requests.has(key)) this.#characters += request.length;
    this.#requests.delete(key);
    this.#requests.set(key, request);
    for (const [oldest, { length }] of this.#requests) {
      if (this.#characters <= MOST_CHARACTERS) break;
      this.#requests.delete(oldest);
      this.#characters -= length;
    }
  }
}

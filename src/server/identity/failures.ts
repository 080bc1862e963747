import { TempehError } from '../../model/errors.js';
import { HttpError } from '../errors.js';

const MOST_FAILURES = 30;
const WINDOW_MS = 60_000;
/** Past this many, the oldest is forgotten. */
const MOST_ADDRESSES = 10_000;

/** Counts each address's failures, a minute at a time. */
export class Failures {
  readonly #windows = new Map<string, { since: number; count: number }>();

  /** `what` names the failures, as in `failed sign-ins`. */
  constructor(
    private readonly what: string,
    private readonly log: (text: string) => void,
  ) {}

  /** Runs `attempt` even past the limit, since many callers share a proxy's address. Only its refusal changes. */
  async counting<T>(address: string, attempt: () => Promise<T>): Promise<T> {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof TempehError && error.code === 'unauthenticated')) throw error;
      const refusal = this.#refusal(address, `${error.message} `);
      if (!refusal) this.#count(address);
      throw refusal ?? error;
    }
  }

  /** For an attempt that costs an issuer a request. Past the limit it is not made. */
  async limiting<T>(address: string, attempt: () => Promise<T>): Promise<T> {
    const refusal = this.#refusal(address);
    if (refusal) throw refusal;
    // It counts from its start, or a burst would all be under way before the first had failed.
    const window = this.#count(address);
    const result = await attempt();
    window.count -= 1;
    return result;
  }

  #current(address: string) {
    const window = this.#windows.get(address);
    return window && performance.now() - window.since < WINDOW_MS ? window : undefined;
  }

  #refusal(address: string, cause = ''): HttpError | undefined {
    const window = this.#current(address);
    if (!window || window.count < MOST_FAILURES) return undefined;
    const seconds = Math.ceil((window.since + WINDOW_MS - performance.now()) / 1000);
    const message = `${cause}This address has had ${MOST_FAILURES} ${this.what} in a minute. Wait ${seconds}s.`;
    return new HttpError(429, 'unauthenticated', message, seconds);
  }

  #count(address: string): { count: number } {
    let window = this.#current(address);
    if (!window) {
      window = { since: performance.now(), count: 0 };
      this.#windows.delete(address);
      this.#windows.set(address, window);
      if (this.#windows.size > MOST_ADDRESSES) this.#windows.delete(this.#windows.keys().next().value as string);
    }
    if (++window.count === MOST_FAILURES) this.log(`${address} has had ${MOST_FAILURES} ${this.what} in a minute.`);
    return window;
  }
}

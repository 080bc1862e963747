import { TempehError } from '../../model/errors.js';
import { describeFate, type Withdrawn } from '../../model/fate.js';
import type { Stream } from '../../service/backend.js';
import type { Fetcher } from '../../service/fetch.js';
import { follow } from '../follow.js';
import type { Login } from '../login-file.js';
import { exchange, type HttpRequest, type Line } from './exchange.js';

/** The most that a server gives at once. */
const PAGE = 10_000;
/** Someone who has pressed Ctrl-C is waiting. The server's own withdrawal may take ten seconds. */
const WITHDRAW_MS = 20_000;

export type Query = Record<string, string | number | boolean | string[] | undefined>;

/** A request that may change something. */
export interface Change extends Omit<HttpRequest, 'key' | 'method'> {
  method?: HttpRequest['method'];
  /** What it asks something of, if that can be taken back: an instance or a few, by name, or a `run`. */
  asks?: { name: string } | 'run' | undefined;
}

/** One client's requests to a server, of which it remembers those that have no answer yet. */
export class ServerLink {
  readonly #line: Line;
  /** By key, what each is about. */
  readonly #open = new Map<string, string>();
  #fetcher: Promise<Fetcher> | undefined;
  #any = false;
  #closed = false;

  constructor(login: Login, env: NodeJS.ProcessEnv, notice: (text: string) => void) {
    const open = async () => (await import('../../service/fetch.js')).openFetcher(env);
    this.#line = { ...login, notice, fetcher: () => (this.#fetcher ??= open()) };
  }

  /** For a request that changes nothing. */
  watch<E, R>(path: string, query: Query = {}, signal?: AbortSignal, body?: object): Stream<E, R> {
    const pairs = Object.entries(query).flatMap(([key, given]) => [given ?? []].flat().map((one) => [key, `${one}`]));
    const search = pairs.length > 0 ? `?${new URLSearchParams(pairs as [string, string][])}` : '';
    return exchange(this.#line, { method: body ? 'POST' : 'GET', path: path + search, body }, signal) as Stream<E, R>;
  }

  get<R>(path: string, query?: Query, signal?: AbortSignal): Promise<R> {
    return follow(this.watch<never, R>(path, query, signal));
  }

  ask<R>(path: string, body: object, signal?: AbortSignal): Promise<R> {
    return follow(this.watch<never, R>(path, {}, signal, body));
  }

  async getAll<T>(path: string, query: Query = {}): Promise<T[]> {
    let all: T[] = [];
    for (let after: string | undefined; ; ) {
      const { items, next } = await this.get<{ items: T[]; next: string | null }>(path, {
        ...query,
        limit: PAGE,
        after,
      });
      all = all.concat(items);
      if (next === null) return all;
      after = next;
    }
  }

  change<R>(change: Change): Promise<R> {
    return follow(this.stream<never, R>(change));
  }

  /** Keeps the promises of `Backend` about a reader who leaves, and about `signal`. */
  async *stream<E, R>({ method = 'POST', path, body, asks }: Change, signal?: AbortSignal): Stream<E, R> {
    const key = crypto.randomUUID();
    signal?.throwIfAborted();
    if (typeof asks === 'object') {
      if (this.#closed) throw new TempehError('cancelled', 'Stopped.');
      this.#any = true;
      this.#open.set(key, asks.name);
    }
    let [hasLeft, submitted] = [true, false];
    try {
      for await (const event of exchange(this.#line, { method, path, body, key }, signal)) {
        submitted ||= event.type === 'submitted';
        hasLeft = event.type !== 'result';
        yield event as E;
      }
    } catch (error) {
      hasLeft = Boolean(signal?.aborted) && !submitted;
      throw error;
    } finally {
      this.#open.delete(key);
      if (hasLeft && asks) await this.#leave(key, asks, Boolean(signal?.aborted));
    }
  }

  async withdrawAll(): Promise<Withdrawn[] | undefined> {
    this.#closed = true;
    const open = [...this.#open].map(([key, name]) => this.#withdraw(key, name));
    return this.#any ? (await Promise.all(open)).flat() : undefined;
  }

  async close(): Promise<void> {
    const fetcher = await this.#fetcher;
    this.#fetcher = undefined;
    await fetcher?.close();
  }

  /** Throws if there is something to tell. */
  async #leave(key: string, asks: NonNullable<Change['asks']>, quietly: boolean): Promise<void> {
    const fates = await this.#withdraw(key, asks === 'run' ? '' : asks.name);
    const isUnknown = fates.some(({ fate }) => fate === 'unknown');
    if (asks === 'run' && isUnknown)
      throw new TempehError('unavailable', ' The run could not be called off. See `tempeh rollout list`.');
    if (isUnknown || (fates.length > 0 && !quietly))
      throw new TempehError(isUnknown ? 'unavailable' : 'cancelled', ` ${fates.map(describeFate).join(' ')}`);
  }

  #withdraw(key: string, name: string): Promise<Withdrawn[]> {
    return this.ask<Withdrawn[] | null>('/withdraw', { key }, AbortSignal.timeout(WITHDRAW_MS)).then(
      (withdrawn) => withdrawn ?? [],
      () => [{ name, id: '', fate: 'unknown' }],
    );
  }
}

import { TempehError } from './errors.js';
import { type SettingsChange, withoutOverridden } from './instance-settings.js';
import { LIMITS } from './limits.js';
import type { Request } from './messages.js';
import { isScheduled, traitsOf } from './operation-kinds.js';

/** The requests that wait for an instance's turn, first come first served, but a person's before a scheduled check. */
export class RequestQueue {
  #waiting: Request[];

  constructor(
    private readonly name: string,
    waiting: Request[] = [],
  ) {
    this.#waiting = waiting;
  }

  get waiting(): readonly Request[] {
    return this.#waiting;
  }

  find(id: string | undefined): Request | undefined {
    return this.#waiting.find((request) => request.id === id);
  }

  /** The request that will answer this one too, if any. One that is `running` has looked too early for a person. */
  twinOf(request: Request, running: Request | undefined): Request | undefined {
    const others = running && isScheduled(request.kind) ? [running, ...this.#waiting] : this.#waiting;
    return others.find((other) => serves(other, request));
  }

  add(request: Request): void {
    const { length } = this.#waiting;
    if (length >= LIMITS.queuedOperations) {
      throw new TempehError('refused', `${this.name} has ${length} operations waiting, which is the limit. Try later.`);
    }
    const firstCheck = request.unattended ? -1 : this.#waiting.findIndex(({ kind }) => isScheduled(kind));
    this.#waiting.splice(firstCheck < 0 ? length : firstCheck, 0, request);
  }

  /** For what cannot be refused, so no limit applies. */
  addLast(request: Request): void {
    this.#waiting.push(request);
  }

  addFirst(request: Request): void {
    this.remove(request);
    this.#waiting.unshift(request);
  }

  remove(request: Request): void {
    this.#waiting = this.#waiting.filter((other) => other !== request);
  }

  take(): Request | undefined {
    return this.#waiting.shift();
  }

  /** The later word on a setting counts, so the requests that wait lose theirs. */
  override(later: SettingsChange): void {
    for (const request of this.#waiting) request.settings = withoutOverridden(request.settings, later);
  }
}

function serves(other: Request, request: Request): boolean {
  const isPlain = ({ input, oldState, settings }: Request) => !input && !oldState && !settings;
  const { servedBy = [] } = traitsOf(request.kind);
  const alike = other.host === request.host && JSON.stringify(other.within) === JSON.stringify(request.within);
  return servedBy.includes(other.kind) && isPlain(other) && isPlain(request) && alike;
}

/** How long a revocation, a sign-out or a change of the access file may go unseen. */
export const FRESH_MS = 1000;

/** Remembers each answer for a moment, and shares one that is on its way. A failure is not remembered. */
export class Recent<T> {
  readonly #entries = new Map<string, { askedAt: number; answer: Promise<T> }>();

  constructor(
    private readonly lifeMs: number,
    private readonly most = 10_000,
  ) {}

  get(key: string, ask: () => Promise<T>): Promise<T> {
    const known = this.#entries.get(key);
    if (known && performance.now() - known.askedAt < this.lifeMs) return known.answer;
    const entry = { askedAt: performance.now(), answer: ask() };
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    entry.answer.catch(() => this.#entries.get(key) === entry && this.forget(key));
    for (const [oldest, { askedAt }] of this.#entries) {
      if (this.#entries.size <= this.most && entry.askedAt - askedAt < this.lifeMs) break;
      this.forget(oldest);
    }
    return entry.answer;
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }
}

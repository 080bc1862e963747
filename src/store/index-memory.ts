/** What a server keeps of the index between requests. */
export class IndexMemory {
  /** By kind, the entries that held when they were last asked for. */
  readonly entries = new Map<string, Map<string, unknown>>();
  #running: Promise<unknown> = Promise.resolve();
  #waiting: Promise<unknown> | undefined;

  /**
   * One scan answers all who ask while the one before it runs. So many callers cost little more than one, and each
   * still sees all that was stored before it asked.
   */
  shareScan<T>(scan: () => Promise<T>): Promise<T> {
    this.#waiting ??= this.#running.then(() => {
      this.#waiting = undefined;
      const scanning = scan();
      this.#running = scanning.catch(() => undefined);
      return scanning;
    });
    return this.#waiting as Promise<T>;
  }
}

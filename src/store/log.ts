import { unlessDamaged } from '../model/errors.js';
import type { LogEntry } from '../model/log.js';
import { printable } from '../model/printable.js';
import type { Secrets } from '../model/secrets.js';
import { keys, lastSegment, numbered } from './layout.js';
import type { Store } from './store.js';

/** Lines that come close together share one write. */
const FLUSH_MS = 100;

const logFolder = (name: string, id: string) => `${keys.operation(name, id)}log/`;

export class LogReader {
  #next = 0;

  constructor(
    private readonly store: Store,
    private readonly name: string,
    private readonly id: string,
  ) {}

  /** The entries written since the last call. */
  async read(): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    for (;;) {
      const reading = this.store.getJson<LogEntry[]>(numbered(logFolder(this.name, this.id), this.#next));
      const chunk = await unlessDamaged(reading, ({ message }): LogEntry[] => [{ type: 'text', text: message }]);
      if (!chunk) return entries;
      entries.push(...chunk);
      this.#next += 1;
    }
  }
}

/**
 * Appends to an operation's log, beside any other writer. It masks and escapes every entry, with the secrets that
 * `view` has at that moment. A log that cannot be written never fails its operation.
 */
export class LogWriter {
  readonly #folder: string;
  #waiting: LogEntry[] = [];
  #next: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #writing = Promise.resolve();

  constructor(
    private readonly store: Store,
    name: string,
    id: string,
    private readonly view: { secrets: Secrets },
  ) {
    this.#folder = logFolder(name, id);
  }

  add(entry: LogEntry): void {
    this.#waiting.push(this.#masked(entry));
    this.#timer ??= setTimeout(() => void this.flush(), FLUSH_MS);
  }

  say(text: string): void {
    if (text) this.add({ type: 'text', text });
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writing = this.#writing.then(() => this.#write());
    return this.#writing;
  }

  #masked(entry: LogEntry): LogEntry {
    const { secrets } = this.view;
    if (entry.type === 'text') return { ...entry, text: printable(secrets.scrub(entry.text)) };
    return entry.type === 'progress' ? { ...entry, address: printable(secrets.scrubKeys(entry.address)) } : entry;
  }

  async #write(): Promise<void> {
    const entries = this.#waiting.splice(0);
    if (entries.length === 0) return;
    try {
      this.#next ??= Number(lastSegment((await this.store.list(this.#folder)).at(-1)?.key ?? '-1')) + 1;
      while (!(await this.store.createJson(numbered(this.#folder, this.#next), entries))) this.#next += 1;
      this.#next += 1;
    } catch {
      this.#waiting.unshift(...entries);
    }
  }
}

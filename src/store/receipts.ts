import { each } from './each.js';
import { lastSegment } from './layout.js';
import type { Store } from './store.js';

/** What servers know of one call that its caller may repeat, under a key of the caller's. gc removes it as a cache. */
export class Receipt {
  readonly #folder: string;

  constructor(
    private readonly store: Store,
    caller: string,
    key: string,
  ) {
    this.#folder = `cache/requests/${this.digest([caller, key])}/`;
  }

  digest(parts: unknown[]): string {
    return this.store.digest(Buffer.from(JSON.stringify(parts)));
  }

  get<T>(name: string): Promise<T | undefined> {
    return this.store.getJson<{ value: T }>(this.#folder + name).then((found) => found?.value);
  }

  /** Each entry is written once. Returns what the store then holds, and whether that is this call's. */
  async add<T>(name: string, value: T): Promise<{ value: T; first: boolean }> {
    const first = await this.store.createJson(this.#folder + name, { value });
    return { value: first ? value : ((await this.get<T>(name)) ?? value), first };
  }

  async allIn<T>(folder: string): Promise<T[]> {
    const listed = await this.store.list(`${this.#folder}${folder}/`);
    return (await each(listed, ({ key }) => this.get<T>(`${folder}/${lastSegment(key)}`))).flatMap((one) => one ?? []);
  }
}

import { unlessDamaged } from '../model/errors.js';
import type { QuickStanding } from '../model/quick-check.js';
import type { Store } from './store.js';

/** What quick checks keep of one instance. It is all a cache, so what cannot be read counts as absent. */
export class QuickFiles {
  readonly #folder: string;

  constructor(
    private readonly store: Store,
    name: string,
  ) {
    this.#folder = `cache/checks/1/${name}/`;
  }

  standing(): Promise<QuickStanding | undefined> {
    return unlessDamaged(this.store.getJson<QuickStanding>(`${this.#folder}standing`));
  }

  saveStanding(standing: QuickStanding): Promise<void> {
    return this.store.putJson(`${this.#folder}standing`, standing);
  }

  recording<Recording>(): Promise<Recording | undefined> {
    return unlessDamaged(this.store.getJson<Recording>(`${this.#folder}recording`));
  }

  saveRecording(recording: unknown): Promise<void> {
    return this.store.putJson(`${this.#folder}recording`, recording);
  }
}

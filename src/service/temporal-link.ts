import { TempehError } from '../model/errors.js';
import type { InstanceRecord } from '../model/record.js';
import type { Settings } from '../model/settings.js';
import { workersElsewhere } from '../store/presence.js';
import type { Store } from '../store/store.js';
import type { Temporal } from './temporal.js';
import type { TemporalTarget } from './temporal-target.js';

/** As much of a store as it takes to find or start the embedded server that serves it. */
export type StoreHandle = Pick<Store, 'id' | 'access'>;

export interface Place {
  target: TemporalTarget;
  /** Workers run there whether or not this command does. */
  standing: boolean;
  /** A connection to use, which stays open: a worker's own. */
  temporal?: Temporal;
  detach?(): void;
}

/** Knows where Temporal is. That follows from the caller's environment, which the service does not read. */
export interface Locator {
  /** The server that the caller has named, if any. */
  configured(): Promise<Place | undefined>;
  /** It starts nothing. */
  embeddedIsUp(): Promise<boolean>;
  /** Finds the embedded server, or starts it. */
  embedded(): Promise<Place>;
}

/** The way to Temporal. It is taken on first need, so reading the store costs no Temporal. */
export class TemporalLink {
  #place: Promise<Place> | undefined;
  #temporal: Promise<Temporal> | undefined;

  constructor(
    private readonly locator: Locator,
    private readonly owner: { settings: Settings; store: Store; notice(text: string): void },
  ) {}

  locate(): Promise<Place> {
    const locate = async (): Promise<Place> => {
      const place = (await this.locator.configured()) ?? (await this.locator.embedded());
      if (!place.standing) await this.#warnOfOthers();
      return place;
    };
    this.#place ??= locate().catch((error) => {
      this.#place = undefined;
      throw error;
    });
    return this.#place;
  }

  temporal(): Promise<Temporal> {
    this.#temporal ??= Promise.all([this.locate(), import('./temporal.js')])
      .then(([{ target, temporal }, { Temporal }]) => temporal ?? Temporal.connect(target))
      .catch((error) => {
        this.#temporal = undefined;
        throw error;
      });
    return this.#temporal;
  }

  /** With no server up there is no `tempeh dev` either, so a worker can load while the server starts. */
  async isStanding(): Promise<boolean> {
    if (!this.#place && !(await this.locator.configured()) && !(await this.locator.embeddedIsUp())) return false;
    return (await this.locate()).standing;
  }

  /** Throws under the embedded default, where nothing runs once the command has ended. */
  async requireStanding(what: string): Promise<void> {
    if ((await this.locate()).standing) return;
    throw new TempehError(
      'refused',
      `${what} needs a standing worker, and the embedded default has none once this command ends. ` +
        'Run `tempeh dev` in another terminal, or set TEMPORAL_ADDRESS to a Temporal that has a `tempeh worker`.',
    );
  }

  /**
   * For requests that no instance's workflow checks. Throws if the workers that Temporal has seen lately all have
   * another store, and otherwise says whether there are any.
   */
  async requireSameStore(): Promise<boolean> {
    const temporal = await this.temporal();
    const workers = await temporal.workers();
    const { id } = this.owner.store;
    if (workers.length === 0 || workers.some(({ storeId }) => storeId === id)) return workers.length > 0;
    throw new TempehError(
      'refused',
      `The workers at ${temporal.target.connection.address} use another store than yours. Nothing was changed. ` +
        'Set TEMPEH_STORE and TEMPEH_KEY as they have them.',
    );
  }

  /** If the embedded server died with an operation under way, starts it again so that the operation can end. */
  async revive(record: InstanceRecord): Promise<void> {
    if (record.running && !(await this.locator.configured())) await this.locate().catch(() => undefined);
  }

  async close(): Promise<void> {
    const temporal = await this.#temporal?.catch(() => undefined);
    const place = await this.#place?.catch(() => undefined);
    if (!place?.temporal) await temporal?.close();
    place?.detach?.();
    this.#temporal = undefined;
    this.#place = undefined;
  }

  /** Only a warning: a worker that has died is listed for some minutes, and each instance is fenced in the store. */
  async #warnOfOthers(): Promise<void> {
    const { store, settings, notice } = this.owner;
    const [other] = await workersElsewhere(store, settings).catch(() => []);
    if (!other) return;
    notice(
      `Warning: this runs on the embedded server, but the store has workers of another Temporal, such as ${other}. ` +
        'To use those, set TEMPORAL_ADDRESS as they have it.',
    );
  }
}

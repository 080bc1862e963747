import type { Run } from '../model/fleet/run.js';
import type { Settings } from '../model/settings.js';
import { openStore } from '../store/open.js';
import type { Store } from '../store/store.js';
import { type OpenRequests, RequestsInMemory } from './open-requests.js';
import { type BringWorker, WorkerOnDemand } from './own-worker.js';
import { type Locator, type StoreHandle, TemporalLink } from './temporal-link.js';

/** What the service works with, on behalf of one caller. */
export interface Session {
  /** Those of the process that has the store's key. */
  settings: Settings;
  store: Store;
  /** Who is asking, for the history. */
  by: string;
  /** Why, for the audit trail. */
  reason?: string | undefined;
  /** Absent with direct access, where the caller has the key. */
  bounds?: Bounds | undefined;
  notice(text: string): void;
  link: TemporalLink;
  worker: WorkerOnDemand;
  requests: OpenRequests;
  close(): Promise<void>;
}

/** What the service must heed of a server's caller, whose request the server has allowed as far as it could tell. */
export interface Bounds {
  /** The labels of which an instance must have one set, to be seen or to be acted on. Absent where any will do. */
  visible: Record<string, string>[] | undefined;
  within: Record<string, string>[] | undefined;
  mayCancel(run: Run): Promise<boolean>;
}

export interface SessionOptions extends Pick<Session, 'settings' | 'by' | 'notice'> {
  locatorFor(store: StoreHandle): Locator;
  bringWorker: BringWorker;
}

/** Opens the store. Temporal is reached when something first needs it. */
export async function openSession(options: SessionOptions): Promise<Session> {
  return sessionOn(await openStore(options.settings, options.notice), options);
}

export function sessionOn(store: Store, { locatorFor, bringWorker, ...caller }: SessionOptions): Session {
  const { settings } = caller;
  const link = new TemporalLink(locatorFor(store), { ...caller, store });
  const worker = new WorkerOnDemand(link, (target) => bringWorker({ settings, store }, target));
  const close = () => worker.stop().then(() => link.close());
  return { ...caller, store, link, worker, requests: new RequestsInMemory(), close };
}

import { setTimeout as sleep } from 'node:timers/promises';
import { type KeeperConfig, keeperFolder } from '../../client/keeper-link.js';
import { messageOf, TempehError } from '../../model/errors.js';
import type { Settings } from '../../model/settings.js';
import { openStoreWith } from '../../store/open.js';
import type { Store } from '../../store/store.js';
import { claimFolder, type HeldClaim } from './claim.js';
import { CommandSocket } from './command-socket.js';
import { serveDatabase } from './database.js';
import type { TemporalServer } from './server.js';

/** The worker that runs workflows while the keeper lives. It holds no command's credentials. */
export interface Coordinator {
  /** Whether work is under way that needs the server. */
  busy(): Promise<boolean>;
  stop(): Promise<void>;
}

export type StartCoordinator = (options: { address: string; settings: Settings; store: Store }) => Promise<Coordinator>;

export interface KeeperOptions extends KeeperConfig {
  /** Called while the server starts, since both take a while. */
  loadCoordinator(): Promise<StartCoordinator>;
  /** Called once commands can find this keeper. */
  onClaimed(): void;
  /** Makes the keeper exit in good order. */
  signal?: AbortSignal;
}

const TICK_MS = 250;
/** `busy` may query Temporal and the store, so it is not asked at every tick. */
const BUSY_POLL_MS = 2_000;
/** How long the command that started the keeper may take to attach, however short the idle time. */
const FIRST_ATTACH_MS = 10_000;
/** A coordinator that has lost its server or its store may never answer, and must not keep the process alive. */
const COORDINATOR_MS = 5_000;

/** Keeps the embedded server up until it is idle. Returns at once if another process has the database. */
export async function runKeeper(options: KeeperOptions): Promise<void> {
  await new Keeper(options, await openStoreWith(options.access)).run();
}

class Keeper {
  readonly #options: KeeperOptions;
  readonly #store: Store;
  readonly #commands: CommandSocket;
  readonly #leaving = new AbortController();
  #server: TemporalServer | undefined;
  #coordinator: Coordinator | undefined;

  constructor(options: KeeperOptions, store: Store) {
    this.#options = options;
    this.#store = store;
    this.#commands = new CommandSocket(store, () => this.#refuseYield());
    options.signal?.addEventListener('abort', () => this.#leave());
  }

  async run(): Promise<void> {
    const folder = keeperFolder(this.#options.settings, this.#store);
    const claim = await claimFolder(folder, this.#commands.accept);
    if (!claim) return;
    this.#options.onClaimed();
    try {
      const started = await this.#start(folder);
      await this.#stayUntilIdle(claim, started ? this.#options.settings.idleMs : 0);
    } finally {
      this.#leave();
      await withinPatience(this.#coordinator?.stop(), undefined);
      await this.#server?.stop();
      await claim.release();
    }
  }

  async #start(folder: string): Promise<boolean> {
    const { settings, loadCoordinator } = this.#options;
    try {
      const serving = serveDatabase(folder, settings, this.#commands.notice);
      // Loading blocks this thread, so it begins once the server's process has had time to be spawned.
      const loading = sleep(20).then(loadCoordinator);
      loading.catch(() => {});
      this.#server = await serving;
      void this.#server.exited.then((output) => {
        if (!this.#leaving.signal.aborted) console.error(`Temporal stopped unexpectedly. Its last output:\n${output}`);
        this.#leave();
      });
      const { address } = this.#server;
      this.#coordinator = await (await loading)({ address, settings, store: this.#store });
      this.#commands.announce({ type: 'ready', server: { address, standing: false } });
      return true;
    } catch (error) {
      console.error(error);
      const message = `The embedded Temporal server could not start (${messageOf(error)}). See keeper.log in ${folder}.`;
      const failure = error instanceof TempehError ? error : new TempehError('unavailable', message);
      this.#commands.announce({ type: 'error', code: failure.code, message: failure.message });
      return false;
    }
  }

  async #stayUntilIdle(claim: HeldClaim, idleMs: number): Promise<void> {
    const { signal } = this.#leaving;
    const startedMs = performance.now();
    let busyMs = startedMs;
    let askedMs = startedMs;
    const idleAt = (now: number) => {
      const unusedSinceMs = this.#commands.lastLeftMs ?? startedMs + FIRST_ATTACH_MS;
      return this.#commands.attached === 0 && now - Math.max(busyMs, unusedSinceMs) >= idleMs;
    };

    while (!signal.aborted && (await claim.intact().catch(() => true))) {
      const now = performance.now();
      if (idleAt(now) || (this.#commands.attached === 0 && now - askedMs >= BUSY_POLL_MS)) {
        askedMs = now;
        if (await this.#busy()) busyMs = performance.now();
        // Judged again, since a command may have come, or come and gone, while the answer was awaited.
        else if (idleAt(now)) return this.#leave();
      }
      await sleep(TICK_MS, undefined, { signal }).catch(() => {});
    }
  }

  async #refuseYield(): Promise<string | undefined> {
    if (this.#commands.attached > 0 || (await this.#busy()) || this.#commands.attached > 0) {
      return "Another tempeh command or an operation is using this home's embedded Temporal server. Wait for it to end (`tempeh list` shows what runs), then start `tempeh dev` again.";
    }
    this.#leave();
    return undefined;
  }

  /** No answer counts as idle: leaving loses nothing, since workflows resume from the database. */
  async #busy(): Promise<boolean> {
    return withinPatience(this.#coordinator?.busy(), false);
  }

  #leave(): void {
    this.#commands.close();
    this.#leaving.abort();
  }
}

async function withinPatience<T>(work: Promise<T> | undefined, fallback: T): Promise<T> {
  const logged = work?.catch((error) => {
    console.error(messageOf(error));
    return fallback;
  });
  return Promise.race([logged ?? fallback, sleep(COORDINATOR_MS, fallback, { ref: false })]);
}

import { randomUUID } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { digestOf } from '../cache-files.js';
import { type CachedProvider, ProviderCache } from '../providers/cache.js';
import { ask } from '../proxy/grpc.js';
import { binaryOf, makeSocketDir, type ProviderProcess, startProvider } from '../proxy/provider-process.js';
import type { ProviderBuild, RecordedCall } from '../proxy/recorder.js';
import { digestOfReply } from '../proxy/reply-digest.js';
import { SCHEMA_METHOD } from '../proxy/schema.js';
import { confine, type Sandbox } from '../sandbox/sandbox.js';
import { Tether } from '../tether.js';
import { Workdir } from '../workdir.js';

/** Where each tenant has its own credentials no process is wanted twice, so one that has not been waits less. */
const IDLE = { shared: { ms: 10_000, most: 8 }, unshared: { ms: 3000, most: 3 } };
/** A provider may hold credentials and answers for as long as it runs, and a large one grows with each instance. */
const LONGEST_MS = 5 * 60_000;
const MOST_INSTANCES = 200;
const KEYS_REMEMBERED = 1000;

/** Instances share a process only where all of this but `instance` is the same, and never in a sandbox. */
export interface Wanted {
  /** No process outlasts its sweep, so it has seen nothing from before that began. */
  sweep: string;
  instance: string;
  provider: ProviderBuild;
  env: Record<string, string>;
  configure: RecordedCall | undefined;
}

export interface Lease {
  /** Nothing if this host lacks the provider. It rejects if that fails, or answers `configure` otherwise than recorded. */
  process: Promise<ProviderProcess | undefined>;
  /** `sound` says that it answered as expected. Any other serves no further instance. */
  release(sound: boolean): void;
}

interface Member {
  key: string;
  process: Promise<ProviderProcess | undefined>;
  served: Set<string>;
  startedAt: number;
  users: number;
  /** Another instance has wanted the same, so a third is likely to. */
  shared: boolean;
  idle?: NodeJS.Timeout;
  stop(): Promise<void>;
}

/** The provider processes of a host's quick checks. Each runs in an empty folder, and dies with this process. */
export class ProviderPool {
  /** Those that take further instances, the least recently used first. */
  readonly #open = new Map<string, Member>();
  readonly #all = new Set<Member>();
  readonly #seen = new Set<string>();

  constructor(
    private readonly place: { workDir: string; cacheDir: string; storeId: string; sandbox?: Sandbox | undefined },
  ) {}

  lease(wanted: Wanted): Lease {
    const { instance, ...alike } = wanted;
    const key = digestOf(alike);
    let member = this.#open.get(key);
    // Providers cache answers, so none is asked about one instance twice.
    const isSpent = ({ served, startedAt }: Member) =>
      served.has(instance) || served.size >= MOST_INSTANCES || Date.now() - startedAt > LONGEST_MS;
    if (member && isSpent(member)) member = this.#retire(member);
    const own = member ?? this.#start(key, wanted);
    own.shared = this.#seen.has(key);
    if (this.#seen.size >= KEYS_REMEMBERED) this.#seen.clear();
    this.#seen.add(key);
    clearTimeout(own.idle);
    own.served.add(instance);
    own.users += 1;
    this.#open.delete(key);
    // A read can run a module's code in its provider, where it would stay to see the next instance's state.
    if (!this.place.sandbox) this.#open.set(key, own);
    return { process: own.process, release: (sound) => this.#release(own, sound) };
  }

  async close(): Promise<void> {
    this.#open.clear();
    await Promise.all([...this.#all].map((member) => member.stop()));
  }

  #release(member: Member, sound: boolean): void {
    const { ms, most } = member.shared ? IDLE.shared : IDLE.unshared;
    member.users -= 1;
    if (!sound || this.#open.get(member.key) !== member) this.#retire(member);
    else if (member.users === 0) member.idle = setTimeout(() => this.#retire(member), ms).unref();
    const idle = [...this.#open.values()].filter(({ users, shared }) => users === 0 && shared === member.shared);
    for (const oldest of idle.slice(0, -most)) this.#retire(oldest);
  }

  #retire(member: Member): undefined {
    if (this.#open.get(member.key) === member) this.#open.delete(member.key);
    if (member.users === 0) void member.stop();
  }

  #start(key: string, { provider, env, configure }: Wanted): Member {
    const { workDir, cacheDir, storeId } = this.place;
    // A run with an owner, so that the next worker removes it if this one dies.
    const run = new Workdir(workDir, 'quick-checks', `quick-${randomUUID().slice(0, 13)}`);
    const tether = new Tether();
    const [cache, tree] = [new ProviderCache({ cacheDir }), join(run.scratch, 'providers')];
    let entry: CachedProvider | undefined;
    let socketDir: string | undefined;
    const launch = async () => {
      entry = (await cache.list(provider)).find(({ hash }) => hash === provider.hash);
      const cwd = join(run.scratch, 'empty');
      await mkdir(cwd, { recursive: true, mode: 0o700 });
      run.own({ pid: process.pid, store: storeId, instance: run.instance });
      if (!entry || !(await cache.link(entry, tree))) return undefined;
      socketDir = await makeSocketDir(run.scratch);
      const { address } = provider;
      const ctx = { cwd, env, sandbox: confine(this.place.sandbox, cwd, run.scratch) };
      const started = await startProvider({ ctx, tether, address, binary: binaryOf(entry), socketDir });
      if (provider.needsSchema) await ask(started.session, SCHEMA_METHOD[started.protocol]);
      if (configure && !(await repliesAlike(started, configure))) throw new Error('It is configured otherwise.');
      return started;
    };
    const launching = launch();
    launching.catch(() => undefined);
    let stopping: Promise<void> | undefined;
    const stop = async () => {
      clearTimeout(member.idle);
      // It has changed nothing, so it has nothing to finish.
      await tether.release();
      await launching.catch(() => undefined);
      await Promise.allSettled([
        run.remove(),
        entry && cache.unlink(entry, tree),
        socketDir && rm(socketDir, { recursive: true, force: true }),
      ]);
      this.#all.delete(member);
    };
    const member: Member = {
      ...{ key, process: launching, served: new Set(), startedAt: Date.now(), users: 0, shared: false },
      stop: () => (stopping ??= stop()),
    };
    this.#all.add(member);
    return member;
  }
}

export async function repliesAlike(
  { session }: ProviderProcess,
  { path, request, reply }: RecordedCall,
): Promise<boolean> {
  const { message } = await ask(session, path, Buffer.from(request, 'base64'));
  return message !== undefined && digestOfReply(path, message) === reply;
}

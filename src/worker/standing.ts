import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import type { Host } from '../activities/host.js';
import { type AdmitRequest, poolActivities, type QuickRequest } from '../activities/index.js';
import { PLATFORM } from '../engine/providers/package.js';
import { invalid } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import { checkName, DEFAULT_POOL, poolQueue } from '../model/names.js';
import type { Settings } from '../model/settings.js';
import { buildOf } from '../model/worker-identity.js';
import type { TemporalTarget } from '../service/temporal-target.js';
import { shortcomingOf } from '../service/temporal-version.js';
import { readResult } from '../store/operations.js';
import { MARKER, type Store } from '../store/store.js';
import { whileHostHasRoom } from './capacity.js';
import { type Coordinator, coordinate, temporalOver } from './coordinator.js';
import { createHost, DEFAULT_CONCURRENCY, serveHost } from './hosting.js';
import { Metrics, outcomeOf } from './metrics.js';
import { type Monitor, readMonitorAddress, startMonitor } from './monitor.js';
import { readWebhook } from './options.js';
import { requireSameStore } from './peers.js';
import { type Polling, poll } from './polling.js';
import { stayPresent } from './presence.js';
import { keepResumed } from './resume.js';
import { connectWorker, type Log, logJson } from './runtime.js';
import { prepareSandbox, type SandboxOptions } from './sandbox.js';
import { locateTool } from './tools/find.js';

/** How long a draining worker stays to commit what its chains reached. Any other worker can do that too. */
const COMMIT_WAIT_MS = 5000;

export interface WorkerOptions extends SandboxOptions {
  /** Where the settings are read, and what the engine inherits. `process.env` by default. */
  env?: NodeJS.ProcessEnv | undefined;
  /** How many operations it runs at once. Twice the number of cores by default. */
  concurrency?: number | undefined;
  /** It runs only the instances that are tied to this pool. By default, those tied to none. */
  pool?: string | undefined;
  /** By default, JSON lines on standard error. */
  log?: Log | undefined;
}

export interface RunningWorker {
  /** Settles when the worker has stopped, and rejects if it failed. */
  done: Promise<void>;
  /** Takes no new operation, and finishes those it has. With `now` it leaves at once, and running applies carry on. */
  stop(options?: { now?: boolean }): Promise<void>;
}

export async function startStandingWorker(
  settings: Settings,
  store: Store,
  target: TemporalTarget,
  options: WorkerOptions,
): Promise<RunningWorker> {
  const { concurrency = DEFAULT_CONCURRENCY, log = logJson } = options;
  const pool = checkName(options.pool ?? DEFAULT_POOL, 'pool name');
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 1000)
    throw invalid('--concurrency must be a whole number from 1 to 1000.');
  const webhook = readWebhook(settings.env);
  const monitorAddress = readMonitorAddress(settings.env);
  const metrics = new Metrics(store);
  const sandbox = await prepareSandbox(settings, options);
  const sandboxed = sandbox !== undefined;
  const host = createHost(settings, store, concurrency, log, sandbox);
  const { namespace } = target;

  const connection = await connectWorker(target, log);
  const temporal = temporalOver(connection, target);
  const pollings: Polling[] = [];
  let monitor: Monitor | undefined;
  let coordinator: Coordinator;
  let leave: (() => Promise<void>) | undefined;
  const close = async () => {
    await Promise.all([...pollings.map((polling) => polling.stop()), host.closeAll()]);
    await Promise.all([monitor?.close(), leave?.()]);
    await connection.close();
  };
  const onResult = (instance: string, result: OperationResult) => {
    const { id: operation, kind, seconds, error } = result;
    metrics.ended(result);
    log(error ? 'warn' : 'info', 'Operation ended', {
      instance,
      operation,
      kind,
      outcome: outcomeOf(result),
      seconds,
      cause: error?.message,
    });
  };
  const admit = async (request: AdmitRequest) => {
    const admission = await poolActivities(host).admit(request);
    metrics.admitted(pool, (Date.now() - Context.current().info.scheduledTimestampMs) / 1000);
    const { instance, operation } = request;
    if ('host' in admission) log('info', 'Operation runs here', { instance, operation, host: admission.host, pool });
    return admission;
  };
  const checkQuickly = async (request: QuickRequest) => {
    const clean = await poolActivities(host).checkQuickly(request);
    metrics.checkedQuickly(clean.length, request.names.length - clean.length);
    return clean;
  };
  try {
    const shortcoming = shortcomingOf(await temporal.checkVersion());
    if (shortcoming) log('warn', shortcoming);
    const [engines] = await Promise.all([enginesOf(host), requireSameStore(temporal, store), host.options.cleanUp()]);
    const identity = { host: host.options.id, storeId: store.id, pool, engines };
    const checks = { store: () => store.get(MARKER), temporal: () => temporal.workers() };
    const render = () => metrics.render({ busy: host.busy, capacity: concurrency });
    monitor = monitorAddress && (await startMonitor(monitorAddress, { checks, metrics: render }));
    // Before any poll, so that a server never takes a module for a worker that it does not know of.
    leave = await stayPresent(store, settings, identity.host, sandboxed);
    pollings.push(await serveHost(host, connection, namespace));
    coordinator = await coordinate({ connection, temporal, settings, store, identity, log, webhook, onResult });
    pollings.push(coordinator);
    const admitting = { connection, namespace, taskQueue: poolQueue(pool), activities: { admit, checkQuickly } };
    pollings.push(
      await poll({ ...admitting, tuner: whileHostHasRoom(host), maxConcurrentActivityTaskPolls: 2 }, settings.leaseMs),
    );
    log('info', 'Worker started', {
      ...identity,
      concurrency,
      sandboxed,
      address: target.connection.address,
      namespace,
      monitor: monitor?.url,
    });
  } catch (error) {
    await close();
    throw error;
  }
  const leaving = new AbortController();
  const resuming = keepResumed(coordinator.session, log, coordinator.prepareAgain, leaving.signal);

  const hurry = new AbortController();
  let stopping: Promise<void> | undefined;
  const drain = async () => {
    log('info', 'Worker is draining', { operations: host.busy });
    leaving.abort();
    await pollings.at(-1)?.stop();
    await finishChains(host, hurry.signal).catch(() => undefined);
    await resuming;
    await close();
    log('info', 'Worker stopped');
  };
  const stop: RunningWorker['stop'] = ({ now } = {}) => {
    if (now) hurry.abort();
    stopping ??= drain();
    return stopping;
  };
  const done = Promise.all(pollings.map((polling) => polling.done)).finally(() => stop({ now: true }));
  done.catch(() => undefined);
  return { done: done.then(() => undefined), stop };
}

async function finishChains(host: Host, signal: AbortSignal): Promise<void> {
  const chains = host.chains();
  await host.until(() => host.busy === 0, signal);
  const deadline = Date.now() + COMMIT_WAIT_MS;
  for (const { instance, operation } of chains) {
    while (Date.now() < deadline && !(await readResult(host.options.store, instance, operation)))
      await sleep(50, null, { signal });
  }
}

/** Only the engines that are there already. Another is installed when a spec first asks for it. */
async function enginesOf(host: Host): Promise<string[]> {
  const present = (['tofu', 'terraform'] as const).filter((name) => locateTool(name, host.options.settings));
  const engines = await Promise.all(present.map((name) => host.engine(name, () => undefined).catch(() => undefined)));
  return engines.flatMap((engine) => (engine ? [buildOf({ ...engine, platform: PLATFORM })] : []));
}

import { attachEmbedded, keeperRunning } from '../client/embedded.js';
import { configuredTarget, localTarget } from '../client/temporal-target.js';
import { TempehError } from '../model/errors.js';
import { readSettings, type Settings } from '../model/settings.js';
import type { TemporalTarget } from '../service/temporal-target.js';
import { openStore } from '../store/open.js';
import type { Store } from '../store/store.js';
import { logJson } from './runtime.js';
import { type RunningWorker, startStandingWorker, type WorkerOptions } from './standing.js';

export type { RunningWorker, WorkerOptions } from './standing.js';

/** Starts a worker in this process, for the configured Temporal or a running `tempeh dev` of the same home. */
export async function startWorker(options: WorkerOptions = {}): Promise<RunningWorker> {
  (await import('../client/options.js')).checkOptions('startWorker', options);
  const settings = readSettings(options.env ?? process.env);
  const store = await openStore(settings, (text) => (options.log ?? logJson)('warn', text));
  return startStandingWorker(
    settings,
    store,
    (await configuredTarget(settings)) ?? (await devTarget(settings, store)),
    options,
  );
}

async function devTarget(settings: Settings, store: Store): Promise<TemporalTarget> {
  const server = (await keeperRunning(settings, store))
    ? await attachEmbedded(settings, store, () => undefined)
    : undefined;
  server?.detach();
  if (server?.standing) return localTarget(server.address);
  throw new TempehError(
    'unavailable',
    'A worker needs a Temporal to serve. Set TEMPORAL_ADDRESS, or run `tempeh dev`, which starts both.',
  );
}

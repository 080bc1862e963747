import { randomBytes } from 'node:crypto';
import { availableParallelism, hostname } from 'node:os';
import type { NativeConnection } from '@temporalio/worker';
import { Host } from '../activities/host.js';
import { hostActivities } from '../activities/index.js';
import type { Sandbox } from '../engine/sandbox/sandbox.js';
import { hostQueue } from '../model/names.js';
import type { Settings } from '../model/settings.js';
import type { Store } from '../store/store.js';
import { cleanUp } from './clean-up.js';
import { readPolicy } from './options.js';
import { type Polling, poll } from './polling.js';
import type { Log } from './runtime.js';
import { findEngineVersion } from './tools/engine-version.js';
import { findTool } from './tools/find.js';

/** Engines spend much of their time waiting on APIs. */
export const DEFAULT_CONCURRENCY = 2 * availableParallelism();

export function createHost(settings: Settings, store: Store, capacity: number, log: Log, sandbox?: Sandbox): Host {
  // New at each start, so that a restarted worker is never taken for the one that had a workdir.
  const name =
    hostname()
      .replace(/[^A-Za-z0-9-]/g, '-')
      .slice(0, 40)
      .replace(/^-+/, '') || 'host';
  return new Host({
    id: `${name}-${process.pid}-${randomBytes(3).toString('hex')}`,
    capacity,
    settings,
    store,
    sandbox,
    policy: readPolicy(settings.env),
    cleanUp: () => cleanUp(settings.workDir, store, log),
    findEngine: (name, notice, version) =>
      version ? findEngineVersion({ name, version }, settings, notice) : findTool(name, settings, notice),
  });
}

/** Polls a host's own queue, where the activities of its chains arrive. */
export function serveHost(host: Host, connection: NativeConnection, namespace: string): Promise<Polling> {
  const { id, settings } = host.options;
  const activities = hostActivities(host);
  // The host bounds its chains itself, and chains that wait for room hold a slot each.
  const options = {
    connection,
    namespace,
    taskQueue: hostQueue(id),
    activities,
    maxConcurrentActivityTaskExecutions: 5000,
  };
  return poll(options, settings.leaseMs);
}

import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import type { NativeConnection } from '@temporalio/worker';
import { bookkeepingActivities } from '../activities/bookkeeping.js';
import { fleetActivities } from '../activities/fleet/index.js';
import { sharedActivities } from '../activities/index.js';
import { sweepActivities } from '../activities/sweep.js';
import type { Webhook } from '../activities/webhook.js';
import { localTarget } from '../client/temporal-target.js';
import { messageOf } from '../model/errors.js';
import { SHARED_POLLS } from '../model/journal.js';
import type { OperationResult } from '../model/messages.js';
import { TASK_QUEUE } from '../model/names.js';
import type { Settings } from '../model/settings.js';
import { formatIdentity, type WorkerIdentity } from '../model/worker-identity.js';
import { selectInstances } from '../service/select.js';
import { type Session, sessionOn } from '../service/session.js';
import { Temporal } from '../service/temporal.js';
import type { TemporalTarget } from '../service/temporal-target.js';
import { workersElsewhere } from '../store/presence.js';
import type { Store } from '../store/store.js';
import { type Polling, poll } from './polling.js';
import { resumeInstances } from './resume.js';
import { connectWorker, type Log } from './runtime.js';
import { registerSearchAttributes } from './search-attributes.js';

const BUNDLE = fileURLToPath(new URL('../workflow-bundle.js', import.meta.url));

export interface CoordinatorOptions {
  connection: NativeConnection;
  temporal: Temporal;
  settings: Settings;
  store: Store;
  identity: WorkerIdentity;
  log: Log;
  webhook?: Webhook | undefined;
  onResult?: ((name: string, result: OperationResult) => void) | undefined;
}

export interface Coordinator extends Polling {
  session: Session;
  /** Readies a namespace that has replaced the one that it began with. */
  prepareAgain(): Promise<void>;
}

export function temporalOver(connection: NativeConnection, target: TemporalTarget): Temporal {
  return new Temporal(new Client({ connection, namespace: target.namespace }), target);
}

/** Runs the workflows, and the activities that need only the store. It starts no engine and needs no credentials. */
export async function coordinate(options: CoordinatorOptions): Promise<Coordinator> {
  const { connection, temporal, settings, store, webhook, log } = options;
  const { leaseMs } = settings;
  const searchable = await registerSearchAttributes(temporal, log);
  const facts = { storeId: store.id, leaseMs, searchable, webhook: webhook !== undefined };
  const here = async () => ({ target: temporal.target, standing: true, temporal });
  const session = sessionOn(store, {
    settings,
    by: options.identity.host,
    locatorFor: () => ({ configured: here, embedded: here, embeddedIsUp: async () => false }),
    notice: (text) => log('warn', text),
    bringWorker: () => Promise.reject(new Error('A worker never brings another.')),
  });
  const prepareAgain = async () => {
    facts.searchable = await registerSearchAttributes(temporal, log);
  };
  const strangers = new Set<string>();
  const onStranger = (theirs: string) => {
    if (strangers.has(theirs)) return;
    strangers.add(theirs);
    const message = 'This namespace has instances of another store, which this worker cannot run. Check TEMPEH_STORE';
    log('error', message, { store: store.location, storeId: store.id, theirs });
  };
  const polling = await poll(
    {
      connection,
      namespace: temporal.target.namespace,
      taskQueue: TASK_QUEUE,
      identity: formatIdentity(options.identity),
      workflowBundle: { codePath: BUNDLE },
      activities: {
        ...bookkeepingActivities(store, facts, { onResult: options.onResult, onStranger }),
        ...sharedActivities(store, leaseMs, webhook),
        ...sweepActivities(session, facts.webhook),
        ...fleetActivities(session, facts.webhook),
      },
      // An idle instance drops out of this cache, and then costs the worker nothing.
      maxCachedWorkflows: 100,
      // These activities only wait, and one that had to wait for a slot could be what the others are waiting for.
      maxConcurrentActivityTaskExecutions: 5000,
      // How long a dead worker holds up a workflow that it had cached.
      stickyQueueScheduleToStartTimeout: '2 seconds',
      // Each open poll of a host that has frozen or lost power swallows a task, which must then time out.
      maxConcurrentActivityTaskPolls: SHARED_POLLS,
      // One of these is on the shared queue, and the rest on the worker's own.
      maxConcurrentWorkflowTaskPolls: 5,
    },
    leaseMs,
  );
  return { ...polling, session, prepareAgain };
}

/** The embedded server's own worker. With it, an apply is committed even after its command has gone. */
export async function startCoordinator({
  address,
  settings,
  store,
}: {
  address: string;
  settings: Settings;
  store: Store;
}) {
  const log: Log = (level, message) => console.error(`${new Date().toISOString()} ${level} ${message}`);
  const target = localTarget(address);
  const connection = await connectWorker(target, log);
  const temporal = temporalOver(connection, target);
  const identity = { host: `embedded-${process.pid}`, storeId: store.id, engines: [] };
  const polling = await coordinate({ connection, temporal, settings, store, identity, log });
  // What the store has running may be in good hands, and taking it up would cut it off.
  const resuming = workersElsewhere(store, settings)
    .then((others) => (others.length > 0 ? undefined : resumeInstances(polling.session)))
    .catch((error) => log('warn', `Instances could not be resumed from the store: ${messageOf(error)}`));
  return {
    busy: async () => (await selectInstances(store)).records.some(({ running }) => running?.supervised !== undefined),
    async stop() {
      await Promise.all([resuming, polling.stop()]);
      await connection.close();
    },
  };
}

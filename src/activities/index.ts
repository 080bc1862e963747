import type { Notice } from '../model/notices.js';
import type { StateRef } from '../model/succession.js';
import type { Store } from '../store/store.js';
import { admit } from './admit.js';
import { follow, startAndFollow } from './apply.js';
import type { bookkeepingActivities } from './bookkeeping.js';
import type {
  AdmitRequest,
  ChainId,
  ConfigRequest,
  PlanRequest,
  Pulled,
  PullRequest,
  RefreshRequest,
  RunRequest,
  Sent,
} from './contracts.js';
import { createTFFile } from './create-tf-file.js';
import { guarded, heartbeating, hostLost } from './guard.js';
import type { Host } from './host.js';
import { init } from './init.js';
import { plan } from './plan.js';
import { planRefreshOnly } from './plan-refresh-only.js';
import { pullFromJournal, pullFromWorkdir, sendNewState } from './pull-state.js';
import { pushState } from './push-state.js';
import { refresh } from './refresh.js';
import { deliverWebhook, type Webhook } from './webhook.js';

export type * from './contracts.js';

const never = () => false;

/** For the queue of a pool, where chains wait for a host. */
export function poolActivities(host: Host) {
  return guarded({ admit: (request: AdmitRequest) => admit(host, request) }, never);
}

/** For a host's own queue. The activities of one chain share its workdir. */
export function hostActivities(host: Host) {
  const run = async (request: RunRequest) => host.within(request, 'apply', (at) => startAndFollow(at, request));
  const activities = {
    createTFFile: async (request: ConfigRequest) =>
      host.within(request, 'module download', (at) => createTFFile(at, request)),
    init: async (id: ChainId) => host.within(id, 'init', init),
    pushState: async (request: ChainId & { state: StateRef | null }) =>
      host.within(request, 'push', (at) => pushState(at, request.state)),
    plan: async (request: ChainId & PlanRequest) => host.within(request, 'plan', (at) => plan(at, request)),
    apply: run,
    destroy: run,
    planRefreshOnly: async (request: RefreshRequest) =>
      host.within(request, 'refresh', (at) => planRefreshOnly(at, request)),
    refresh: async (request: RefreshRequest) => host.within(request, 'refresh', (at) => refresh(at, request)),
    pullState: async (request: PullRequest) => host.within(request, 'pull', pullFromWorkdir),
    release: (id: ChainId) => host.close(id.chain),
  };
  return { ...guarded(activities, never), ...poolActivities(host) };
}

/** For the shared queue. They need only the store, and are tried until they succeed: a state depends on them. */
export function sharedActivities(store: Store, leaseMs: number, webhook: Webhook | undefined) {
  const reattach = (request: RunRequest) => heartbeating((signal) => follow(store, request, leaseMs, signal));
  const pullState = ({ from, ...id }: PullRequest) =>
    heartbeating((): Promise<Sent | Pulled> => {
      if (from === 'workdir') throw hostLost('Only its own host has the workdir.');
      return 'journal' in from ? pullFromJournal(store, id, from) : sendNewState(store, id, from.state);
    });
  const activities = {
    apply: reattach,
    destroy: reattach,
    pullState,
    deliverWebhook: (notice: Notice) => deliverWebhook(webhook, notice),
  };
  return guarded(activities, () => true);
}

export type PoolActivities = ReturnType<typeof poolActivities>;
export type HostActivities = ReturnType<typeof hostActivities>;
export type SharedActivities = ReturnType<typeof sharedActivities>;
export type BookkeepingActivities = ReturnType<typeof bookkeepingActivities>;

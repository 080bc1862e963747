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
  EditRequest,
  PlanRequest,
  Pulled,
  PullRequest,
  QuickRequest,
  RefreshRequest,
  RunRequest,
  Sent,
} from './contracts.js';
import { createTFFile } from './create-tf-file.js';
import { editState } from './edit-state.js';
import { guarded, heartbeating, hostLost } from './guard.js';
import { type Host, reached } from './host.js';
import { init } from './init.js';
import { plan } from './plan.js';
import { planRefreshOnly } from './plan-refresh-only.js';
import { pullFromJournal, pullFromWorkdir, sendNewState } from './pull-state.js';
import { pushState } from './push-state.js';
import { checkQuickly } from './quick/check.js';
import { refresh } from './refresh.js';
import type { Prepared } from './stages.js';
import { deliverWebhook, type Webhook } from './webhook.js';

export type { BeginRequest } from './bookkeeping.js';
export type * from './contracts.js';

const never = () => false;

/** For the queue of a pool, where chains and quick checks wait for a host. */
export function poolActivities(host: Host) {
  const activities = {
    admit: (request: AdmitRequest) => admit(host, request),
    checkQuickly: (request: QuickRequest) => heartbeating((signal) => checkQuickly(host, request, signal)),
  };
  return guarded(activities, never);
}

/** For a host's own queue. The activities of one chain share its workdir, and each starts from the result of the last. */
export function hostActivities(host: Host) {
  const inWorkdir = async <T>(id: ChainId, what: string, work: (prepared: Prepared) => Promise<T>) =>
    host.within(id, what, async (chain) => work(reached(chain.prepared)));
  const run = (request: RunRequest) => inWorkdir(request, 'apply', (at) => startAndFollow(at, request));
  const activities = {
    createTFFile: async (request: ConfigRequest) =>
      host.within(request, 'module download', async (chain) => {
        chain.configured = await createTFFile(chain.workspace, request);
      }),
    init: async (id: ChainId) =>
      host.within(id, 'init', async (chain) => {
        chain.prepared = await init(reached(chain.configured));
      }),
    pushState: async (request: ChainId & { state: StateRef | null }) =>
      host.within(request, 'push', async (chain) => {
        chain.prepared = await pushState(reached(chain.prepared), request.state);
      }),
    plan: (request: ChainId & PlanRequest) => inWorkdir(request, 'plan', (at) => plan(at, request)),
    apply: run,
    destroy: run,
    planRefreshOnly: (request: RefreshRequest) => inWorkdir(request, 'refresh', (at) => planRefreshOnly(at, request)),
    refresh: async (request: RefreshRequest) =>
      host.within(request, 'refresh', async (chain) => {
        const { found, refreshed } = await refresh(reached(chain.prepared), request);
        chain.prepared = refreshed;
        return found;
      }),
    editState: async (request: EditRequest) =>
      host.within(request, 'state edit', async (chain) => {
        const { found, edited } = await editState(reached(chain.prepared), request);
        chain.prepared = edited;
        return found;
      }),
    pullState: (request: PullRequest) => inWorkdir(request, 'pull', pullFromWorkdir),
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

import {
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  log,
  proxyActivities,
  proxyLocalActivities,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { WaveApplied } from '../../activities/fleet/apply-wave.js';
import type { FleetActivities } from '../../activities/fleet/index.js';
import { type Ending, type Halt, type RunProgress, runWorkflowId } from '../../model/fleet/run.js';
import type { ArgsOf, RunQueries, RunSignals } from '../../model/protocol.js';
import { asRejection, failureOf } from '../failures.js';
import { sendNotice } from '../notify-webhook.js';
import { checksSeals, tellsOfRuns } from '../patches.js';
import { LOCAL_RETRIES, NO_LIMIT } from '../proxies.js';
import { isContinuation } from '../seals.js';

/** Plans that nobody has approved in a day are too old to be what their reader remembers. */
const APPROVAL_MS = 24 * 3_600_000;
const EVENTS_PER_RUN = 500;

const retry = { initialInterval: '250 ms', maximumInterval: '5 seconds' } as const;
const store = proxyLocalActivities<FleetActivities>({
  startToCloseTimeout: '2 minutes',
  retry,
  localRetryThreshold: LOCAL_RETRIES,
});
/** They keep their place in the store, so another worker takes one up as soon as its heartbeat is missed. */
const work = proxyActivities<FleetActivities>({ startToCloseTimeout: NO_LIMIT, heartbeatTimeout: '10 seconds', retry });

const signal = <Name extends keyof RunSignals>(name: Name) => defineSignal<ArgsOf<RunSignals, Name>>(name);
const query = <Name extends keyof RunQueries>(name: Name) => defineQuery<ReturnType<RunQueries[Name]>>(name);

const START: RunProgress = {
  revision: 0,
  phase: 'planning',
  round: 0,
  wave: 0,
  waves: 0,
  approved: false,
  paused: false,
  cancelled: false,
};

/**
 * One `up`, `down`, `rollout` or `undo`: plan every instance, await one approval, and apply wave by wave. A wave may
 * bake before the next, and a run that stops may roll back. The instances and their outcomes are in the store, so the
 * history grows with the waves and not with the fleet.
 */
export async function rollout({ id, carried }: { id: string; carried?: RunProgress }): Promise<Ending> {
  const { workflowId, runId } = workflowInfo();
  if ((carried || workflowId !== runWorkflowId(id)) && !isContinuation() && checksSeals())
    await store.checkRunStart({ id, workflowId, carried }).catch((error) => Promise.reject(asRejection(error)));
  let at = carried ?? START;
  let saving: Promise<unknown> = Promise.resolve();
  let admitting: Promise<unknown> | undefined;
  let signals = 0;
  const move = (change: Partial<RunProgress>) => {
    at = { ...at, ...change, revision: at.revision + 1 };
    const progress = at;
    setCurrentDetails(describe(progress));
    saving = saving.then(() => CancellationScope.nonCancellable(() => store.saveRunProgress({ id, progress })));
    return saving;
  };
  const saved = async () => {
    for (let last: unknown; last !== saving || admitting; await (admitting ?? last)) last = saving;
  };
  /** Signals take effect in their order, each once the store has vouched for it. */
  const steer = (name: keyof RunSignals, argument: unknown, act: () => unknown) => {
    if (!checksSeals()) return void act();
    signals += 1;
    const asked = { id, signal: name, argument, delivery: `${runId} ${signals}` };
    const admitted = Promise.resolve(admitting).then(async () => {
      if (await CancellationScope.nonCancellable(() => store.admitRunSignal(asked)).catch(() => false)) act();
      else log.warn(`The ${name} signal is passed over: the store has no seal of it, or too few approvals.`);
      if (admitting === admitted) admitting = undefined;
    });
    admitting = admitted;
  };

  setHandler(query('progress'), () => at);
  setHandler(signal('approve'), (round) => {
    const isAwaited = () => at.phase === 'awaiting-approval' && round === at.round;
    if (isAwaited()) steer('approve', round, () => isAwaited() && move({ approved: true }));
  });
  setHandler(signal('pause'), (seal) => steer('pause', seal, () => move({ paused: true })));
  setHandler(signal('resume'), (seal) => steer('resume', seal, () => move({ paused: false })));
  setHandler(signal('cancel'), (seal) => steer('cancel', seal, () => move({ cancelled: true })));
  CancellationScope.current().cancelRequested.catch(() => steer('cancel', undefined, () => move({ cancelled: true })));

  const tell = async () => {
    const notice = tellsOfRuns() && (await store.runNotice({ id, progress: at }));
    if (notice) await sendNotice(notice);
  };

  /** Does the next thing, and says so if the run has ended. */
  async function advance(): Promise<Ending | undefined> {
    await condition(() => !at.paused || at.cancelled);
    await saved();
    if (at.cancelled) return 'cancelled';

    switch (at.phase) {
      case 'planning': {
        const { halt, dryRun, asks, waves } = await work.planFleet({ id });
        if (halt) return endingOf(halt);
        if (dryRun) return 'planned';
        await move({ phase: 'awaiting-approval', approved: !asks, waves });
        if (asks) await tell();
        return undefined;
      }
      case 'awaiting-approval':
        if (!(await condition(() => at.approved || at.cancelled, APPROVAL_MS))) return 'cancelled';
        if (at.approved) await move({ phase: 'applying' });
        return undefined;
      case 'applying':
        return afterWave(await work.applyWave({ id, round: at.round, wave: at.wave }));
      case 'baking': {
        const left = Date.parse(at.bakedAt ?? '') - Date.now();
        if (left > 0) return void (await condition(() => at.cancelled, left));
        return afterWave(await work.checkWave({ id, round: at.round, wave: at.wave }));
      }
      case 'rolling-back': {
        const { halt, complete } = await work.rollBack({ id });
        return halt ? endingOf(halt) : complete ? 'rolled-back' : 'stopped';
      }
    }
  }

  async function afterWave({ halt, rollsBack, bakeMs, asks, complete }: WaveApplied): Promise<Ending | undefined> {
    if (rollsBack) await move({ phase: 'rolling-back' }).then(tell);
    else if (halt) return endingOf(halt);
    else if (bakeMs) await move({ phase: 'baking', bakedAt: new Date(Date.now() + bakeMs).toISOString() });
    else if (at.wave + 1 < at.waves) await move({ phase: 'applying', wave: at.wave + 1 });
    else if (asks) await move({ phase: 'awaiting-approval', round: at.round + 1, wave: 0, approved: false }).then(tell);
    else return complete ? 'succeeded' : 'incomplete';
    return undefined;
  }

  return CancellationScope.nonCancellable(async () => {
    if (!carried) await move({});
    for (;;) {
      let reason: string | undefined;
      const ending = await advance().catch((error): Ending => {
        reason = failureOf(error).message;
        return 'incomplete';
      });
      await saved();
      if (ending) {
        await store.saveRunResult({ id, result: { ending, at: new Date().toISOString(), reason } });
        await tell();
        return ending;
      }
      if (workflowInfo().historyLength > EVENTS_PER_RUN) await continueAsNew({ id, carried: at });
    }
  });
}

/** A pause ends nothing. */
const endingOf = (halt: Halt): Ending | undefined => (halt === 'paused' ? undefined : halt);

function describe({ phase, wave, waves, paused, cancelled }: RunProgress): string {
  const doing = phase === 'applying' || phase === 'baking' ? `${phase} wave ${wave + 1} of ${waves}` : phase;
  return doing + (cancelled ? ', cancelled' : paused ? ', paused' : '');
}

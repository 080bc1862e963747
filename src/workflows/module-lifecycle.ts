import { isCancellation } from '@temporalio/workflow';
import type { ConfigSource, Planned, PlanRequest, Pulled, Refreshed, Resume, Sent } from '../activities/index.js';
import { TempehError } from '../model/errors.js';
import { changeSettings, describeChange } from '../model/instance-settings.js';
import { SHARED_POLLS } from '../model/journal.js';
import type { OperationResult } from '../model/messages.js';
import { lifeOncePlanned, type PlanRef, type Supervised } from '../model/record.js';
import { needsOwnApproval } from '../model/rules.js';
import { type Chain, onSomeHost } from './chain.js';
import { commit } from './commit.js';
import { noteDrift, wantsHealing } from './drift.js';
import { failureOf, isHostLost } from './failures.js';
import { checkOut, forget, pushState, rejectPlan } from './housekeeping.js';
import { now } from './instance.js';
import { checksLastMoment, confirm } from './last-moment.js';
import type { Operation } from './operation.js';
import { anyWorker } from './proxies.js';
import { clearEmpty, concludeApply, dismiss, interrupt, mayCarryOn } from './settling.js';
import { type Carried, Turns } from './turns.js';

export type Outcome = Partial<OperationResult>;

/** A plan that may not begin yet. Without a reason, it merely has no consent. */
interface Held {
  plan: PlanRef;
  reason: string | undefined;
}

/**
 * The life of one instance. It runs the instance's operations one at a time, so there is no state lock.
 * State enters an operation by the `oldState` signal, and is committed by `newState`.
 */
export async function moduleLifecycle(start: { name: string; carried?: Carried }): Promise<void> {
  const turns = await Turns.open(start);
  for (let op = await turns.next(); op; op = await turns.next()) await turns.run(op, perform);
}

async function perform(op: Operation): Promise<Outcome> {
  // Only a workflow that has taken the instance up from the store finds a run that it did not start.
  const orphan = op.instance.record.running?.supervised;
  if (orphan) return carryOn(op, orphan);
  // These wait for nothing, so their last moment is now.
  if (['push', 'reject', 'checkout', 'forget'].includes(op.request.kind)) await confirm(op);

  switch (op.request.kind) {
    case 'plan':
    case 'apply':
    case 'destroy':
      return planAndApply(op);
    case 'approve':
      return approve(op);
    case 'refresh':
    case 'check':
      return refresh(op);
    case 'recover':
      return recover(op);
    case 'adopt':
      return adopt(op);
    case 'restore':
      return restore(op);
    case 'push':
      return pushState(op);
    case 'reject':
      return rejectPlan(op);
    case 'checkout':
      return checkOut(op);
    case 'forget':
      return forget(op);
  }
}

async function planAndApply(op: Operation, heal?: PlanRequest['heal']): Promise<Outcome> {
  const { kind, consent, preview, input } = op.request;
  const destroy = kind === 'destroy';
  if (!heal && !(destroy && !op.instance.record.head && !op.request.oldState)) await op.signals.awaitOldState(op);
  if (destroy && (op.base?.blank ?? true)) return clearEmpty(op);
  await op.doing(destroy ? 'destroying' : 'planning');

  const step = await onSomeHost(op, async (chain) => {
    const { plan, objection, hazard } = await makePlan(op, chain, { input }, { heal, eager: consent });
    const reason = hazard ?? objection ?? needsOwnApproval(op.instance.record, plan);
    const goes = kind !== 'plan' && !preview && !reason && (consent || heal || !plan.changed);
    return goes ? applyPlan(op, chain, plan) : { plan, reason };
  });
  return conclude(op, step);
}

async function approve(op: Operation): Promise<Outcome> {
  const plan = op.instance.record.pending as PlanRef;
  const reason = op.request.consent ? needsOwnApproval(op.instance.record, plan) : undefined;
  if (reason) return awaitApproval(op, plan, reason);
  op.base = plan.base;
  op.forced = plan.forced;
  await op.doing(plan.destroy ? 'destroying' : 'applying');

  const applyThere = async (chain: Chain) => {
    await prepare(op, chain, { plan: plan.blob });
    return applyPlan(op, chain, plan);
  };
  return conclude(op, await onSomeHost(op, applyThere, plan));
}

async function refresh(op: Operation): Promise<Outcome> {
  const { instance, request } = op;
  const scheduled = request.kind === 'check';
  if (instance.record.head || request.oldState) await op.signals.awaitOldState(op);
  if (!op.base || op.base.blank) return noteDrift(op, undefined);
  if (!scheduled) await op.doing('refreshing');

  const { found, sent } = await onSomeHost(op, async (chain) => {
    await prepare(op, chain, { input: request.input });
    const ask = { ...chain.id, earlier: instance.record.drift?.blob };
    let found: Refreshed = await op.unlessStopped(() => chain.host.planRefreshOnly(ask));
    if (found.differs) found = await op.unlessStopped(() => chain.host.refresh(ask));
    // Wrong credentials make everything look deleted, and a new state version would void the pending plan.
    const saves = !(scheduled && (found.vanished || instance.record.pending));
    const isNews =
      found.differs || found.deployment !== instance.record.deployment || op.base !== instance.record.head?.state;
    if (!scheduled && isNews) await confirm(op);
    return { found, sent: saves && isNews && (await chain.host.pullState({ ...chain.id, from: 'workdir' })) };
  });
  const applied = op.base;
  if (sent) await commit(op, await op.signals.awaitNewState(op, sent.signal), { ...found, why: request.kind });

  const outcome = noteDrift(op, found, applied);
  const heal = scheduled ? wantsHealing(op) : undefined;
  if (!heal) return outcome;
  const healing = await planAndApply(op, heal);
  if (healing.reason) await op.say(`The heal waits for approval: ${healing.reason}.`);
  return { ...outcome, ...healing, healed: healing.outcome === undefined };
}

async function recover(op: Operation): Promise<Outcome> {
  const { instance, request } = op;
  const run = instance.record.interruption as NonNullable<typeof instance.record.interruption>;
  await op.doing('planning');
  // A host that was only cut off may have put aside what it learned after its journal was sealed.
  const pulled = run.version === (instance.record.head?.version ?? 0) ? await follow(op, run, 'aside') : undefined;
  const doubt = pulled?.doubt ?? run.doubt;
  await instance.save({ interruption: { ...run, doubt, version: instance.record.head?.version ?? 0 } });
  if (request.doubt === 'dismiss') {
    await confirm(op);
    return dismiss(op);
  }

  const resume = { plan: run.plan.blob, doubt: doubt.blob, retry: request.doubt === 'retry' };
  if ((run.consent ?? 'approval') === 'approval') op.consent = 'approval';
  const step = await replan(op, resume, request.consent);
  return conclude(op, step);
}

async function adopt(op: Operation): Promise<Outcome> {
  await op.signals.awaitOldState(op);
  if (!op.base) throw new TempehError('invalid-input', 'There is nothing to adopt in an empty state.');
  await op.doing('planning');
  const { plan, signal } = await onSomeHost(op, async (chain) => {
    const { plan } = await makePlan(op, chain, { input: op.request.input, fresh: true }, {});
    await confirm(op);
    return { plan, ...(await chain.host.pullState({ ...chain.id, from: 'workdir' })) };
  });
  await commit(op, await op.signals.awaitNewState(op, signal), { why: 'adopt', deployment: plan.deployment });
  op.instance.change({
    life: 'live',
    module: plan.module,
    drift: undefined,
    failure: undefined,
    check: undefined,
    unsettled: undefined,
  });
  return keepPlan(op, plan);
}

async function restore(op: Operation): Promise<Outcome> {
  await op.signals.awaitOldState(op);
  const id = { instance: op.instance.name, operation: op.id, chain: op.nextId() };
  await confirm(op);
  const { signal } = (await anyWorker(op.instance.worker.leaseMs).pullState({
    ...id,
    from: { state: op.base },
  })) as Sent;
  await commit(op, await op.signals.awaitNewState(op, signal), { why: 'restore' });
  return {};
}

/** Lays out a fresh workdir: the configuration, its providers, and the state to start from. */
function prepare(op: Operation, { id, host }: Chain, source: ConfigSource): Promise<void> {
  const { deployment, head, life, unsettled } = op.instance.record;
  const history = {
    deployment,
    files: head?.files,
    workdir: head?.workdir,
    state: head?.state.digest,
    managing: life === 'live',
    unsettled: unsettled?.blob,
  };
  return op.unlessStopped(async () => {
    await host.createTFFile({ ...id, ...source, history, base: op.base, destroy: op.request.kind === 'destroy' });
    await host.init(id);
    await host.pushState({ ...id, state: op.base });
  });
}

async function makePlan(op: Operation, chain: Chain, source: ConfigSource, request: PlanRequest) {
  await prepare(op, chain, source);
  const settings = op.deferred && describeChange(op.instance.record.settings, op.deferred);
  const planned: Planned = await op.unlessStopped(() =>
    chain.host.plan({ ...chain.id, ...request, preview: op.request.preview, settings }),
  );
  const plan = op.withCurrentSettings({
    ...planned.plan,
    settings: op.deferred,
    heals: request.heal && true,
    run: op.request.run,
    forced: op.forced,
    by: op.request.by,
    at: now(),
  });
  if (!op.request.preview) op.instance.change({ lastPlan: plan });
  return { ...planned, plan };
}

/** Hands a saved plan to a supervisor, once. From here on, only its journal says what happened. */
async function applyPlan(op: Operation, chain: Chain, planned: PlanRef): Promise<Supervised | Held> {
  op.throwIfStopped();
  const reason = await confirm(op, planned);
  const plan = op.withCurrentSettings(planned);
  if (reason) return { plan, reason };
  const run = { journal: op.nextId(), plan, consent: op.consent };
  const { record } = op.instance;
  op.deferred = undefined;
  op.instance.change({
    life: lifeOncePlanned(record),
    settings: plan.settings ? changeSettings(record.settings, plan.settings, Date.now()) : record.settings,
    deployment: plan.deployment,
    module: plan.module,
    pending: undefined,
    interruption: undefined,
  });
  op.began = true;
  await op.report({ activity: plan.destroy ? 'destroying' : 'applying', supervised: run });

  const args = { ...chain.id, journal: run.journal, plan: plan.blob, start: true };
  try {
    await (plan.destroy ? chain.follower.destroy(args) : chain.follower.apply(args));
    op.followed = run.journal;
  } catch (error) {
    if (isHostLost(error)) await op.say('Its worker is gone. Another follows the journal.');
    else if (!isCancellation(error) && checksLastMoment()) await op.say(failureOf(error).message);
  }
  return run;
}

/** Follows a journal to its end or its seal, from any worker, and commits the state that it reached. */
async function follow(op: Operation, { journal, plan }: Supervised, aside?: 'aside'): Promise<Pulled> {
  const worker = anyWorker(op.instance.worker.leaseMs);
  const id = { instance: op.instance.name, operation: op.id, chain: journal };
  const args = { ...id, journal, plan: plan.blob, start: false };
  if (!aside && op.followed !== journal) {
    // A lost host's open polls may each swallow a follower, so one more than that is sent. They do not interfere.
    const reattach = () => (plan.destroy ? worker.destroy(args) : worker.apply(args));
    await Promise.race(Array.from({ length: SHARED_POLLS + 1 }, reattach));
  }

  const pulled = (await worker.pullState({
    ...id,
    from: { journal, plan: plan.blob, base: op.base, aside, unsettled: op.instance.record.unsettled?.blob },
  })) as Pulled;
  if (!pulled.signal) return pulled;
  const verb = plan.destroy ? 'destroy' : 'apply';
  const why = pulled.end === 'succeeded' ? verb : `${verb} (${aside ? 'recovered' : pulled.end})`;
  const { deployment, partial } = plan;
  await commit(op, await op.signals.awaitNewState(op, pulled.signal), { ...pulled, why, deployment, partial });
  op.instance.change({ unsettled: pulled.unsettled });
  return pulled;
}

/** A chain ends with a run that has begun, or with a plan that may not begin yet. */
function conclude(op: Operation, step: Supervised | Held) {
  return 'journal' in step ? carryOn(op, step) : awaitApproval(op, step.plan, step.reason);
}

/** Ends an apply or destroy. After a crash it plans again, and goes on where that is safe without a person. */
async function carryOn(op: Operation, first: Supervised): Promise<Outcome> {
  op.consent = first.consent ?? 'approval';
  let [run, pulled] = [first, await follow(op, first)];
  for (let crashes = 0; pulled.end === 'crashed' || (pulled.end === 'succeeded' && run.plan.owes); ) {
    const invoke = pulled.end === 'succeeded' || undefined;
    if (!invoke) crashes += 1;
    const stop = mayCarryOn(op, pulled, crashes);
    if (stop) return interrupt(op, run, pulled, stop);
    op.retrying = pulled.needsDecision;
    try {
      const step = await replan(op, { plan: run.plan.blob, doubt: pulled.doubt.blob, retry: true, invoke }, false);
      if ('journal' in step) run = step;
      else if (!invoke) return interrupt(op, run, pulled, step.reason as string);
      else {
        // A recovery would only come to this plan again, so it waits for an approval of its own.
        keepPlan(op, { ...step.plan, run: undefined });
        return interrupt(
          op,
          run,
          pulled,
          `${step.reason}, which awaits \`tempeh approve ${op.instance.name} ${step.plan.id}\``,
        );
      }
    } catch (error) {
      return interrupt(op, run, pulled, { error });
    }
    pulled = await follow(op, run);
  }
  return concludeApply(op, run.plan, pulled);
}

/** Plans what is left of a run that was cut off, and applies it if the first approval covers it. */
function replan(op: Operation, resume: Resume, consent?: boolean) {
  const source = {
    input: op.request.kind === 'recover' ? op.request.input : undefined,
    resume: resume.plan,
    doubt: resume.doubt,
  };
  return onSomeHost(op, async (chain) => {
    const { plan, objection, hazard } = await makePlan(op, chain, source, { resume });
    const reason = hazard ?? (objection && (consent ? needsOwnApproval(op.instance.record, plan) : objection));
    if (reason) return { plan, reason };
    if (objection) op.consent = 'blanket';
    return applyPlan(op, chain, plan);
  });
}

async function awaitApproval(op: Operation, plan: PlanRef, reason?: string): Promise<Outcome> {
  if (op.request.preview) return { plan };
  await confirm(op, plan);
  // A plan that its fleet run could not approve now awaits a person.
  return keepPlan(
    op,
    { ...op.withCurrentSettings(plan), ...(op.request.kind === 'approve' && { run: undefined }) },
    reason,
  );
}

/** A plan that awaits approval is part of the record, not a waiting handler, so it can wait for months. */
function keepPlan(op: Operation, plan: PlanRef, reason?: string): Outcome {
  op.instance.change({ pending: plan.changed ? plan : undefined, life: lifeOncePlanned(op.instance.record) });
  return plan.changed ? { outcome: 'awaiting-approval', plan, reason } : { plan };
}

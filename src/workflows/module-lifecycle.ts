import { isCancellation } from '@temporalio/workflow';
import type { ConfigSource, Planned, PlanRequest, Pulled, Refreshed, Resume, Sent } from '../activities/index.js';
import { approvalsOf, judgeRestating, lackOfApprovals, needsApprovals, withApprovers } from '../model/approvals.js';
import { TempehError } from '../model/errors.js';
import { describeAllSettings } from '../model/fleet/row-differences.js';
import { describeChange } from '../model/instance-settings.js';
import { SHARED_POLLS } from '../model/journal.js';
import { parseCancelRequest, parseRequest, parseSetRequest, refuseIgnoredFields } from '../model/messages.js';
import { isName } from '../model/names.js';
import { traitsOf } from '../model/operation-kinds.js';
import { exemptionsOf } from '../model/protection.js';
import { type Interruption, isWorthKeeping, type Origin, type PlanRef, type Supervised } from '../model/record.js';
import { needsOwnApproval, refuseProtectedEdit } from '../model/rules.js';
import * as to from '../model/transitions.js';
import { amends, refuseNewCredentials } from './amendments.js';
import { type Chain, onSomeHost } from './chain.js';
import { checkIn } from './check-in.js';
import { commit } from './commit.js';
import { noteDrift, recordsOf, wantsHealing } from './drift.js';
import { failureOf, isHostLost } from './failures.js';
import { cancel, describeStatus, receiveState, set, submit, withdraw } from './handlers.js';
import { now } from './instance.js';
import { confirm } from './last-moment.js';
import { Listener } from './listener.js';
import type { Conclusion, Operation } from './operation.js';
import { checksLastMoment } from './patches.js';
import { anyWorker } from './proxies.js';
import { clearEmpty, concludeApply, interrupt, reasonToWait } from './settling.js';
import { awaitNewState, awaitOldState } from './state-signals.js';
import { type Carried, Turns } from './turns.js';

/** A run that a supervisor may have. `followed` says that its own host has followed its journal to the end. */
interface Begun {
  run: Supervised;
  followed?: boolean;
}

/** A plan that may not begin yet. Without a reason, it merely has no consent. */
interface Held {
  plan: PlanRef;
  reason: string | undefined;
}

/** A plan that has its consent, and is to be applied. */
interface Agreed {
  agreed: PlanRef;
}

/**
 * The life of one instance. It runs the instance's operations one at a time, so there is no state lock.
 * State enters an operation by the `oldState` signal, and is committed by `newState`.
 */
export async function moduleLifecycle(start: { name: string; carried?: Carried }): Promise<void> {
  const on = new Listener(Turns.open(start));
  on.signal('oldState', (turns, payload) => receiveState(turns, 'oldState', payload));
  on.signal('newState', (turns, payload) => receiveState(turns, 'newState', payload));
  on.update('submit', { parse: parseRequest, validate: refuseIgnoredFields, handle: submit });
  on.update('set', { parse: parseSetRequest, handle: set });
  on.update('cancel', { parse: parseCancelRequest, handle: cancel });
  on.signal('withdraw', (turns, id) => isName(id) && withdraw(turns, id));
  on.query('status', (turns) => (turns ? describeStatus(turns) : null));
  on.query('result', (turns, id) => turns?.resultOf(id) ?? null);
  on.query('receipts', (turns) => turns?.mailbox.mail.receipts ?? []);
  on.query('fate', (turns, id) => turns?.instance.withdrawals.fateOf(id) ?? null);
  on.query('record', (turns) => (turns && !turns.instance.overtaken ? turns.instance.saved : null));

  const turns = await on.opened();
  for (let op = await turns.next(); op; op = await turns.next()) await turns.run(op, perform);
}

async function perform(op: Operation): Promise<Conclusion> {
  const { instance, request } = op;
  // Only a workflow that has taken the instance up from the store finds a run that it did not start.
  const orphan = instance.record.running?.supervised;
  if (orphan) return finishRun(op, { run: orphan });
  if (traitsOf(request.kind).instant) await confirm(op);

  switch (request.kind) {
    case 'plan':
      return planAndApply(op, { planOnly: true });
    case 'apply':
      return planAndApply(op, {});
    case 'destroy':
      return planAndApply(op, { destroy: true });
    case 'approve':
      return approve(op);
    case 'refresh':
    case 'check':
      return refresh(op, request.kind);
    case 'recover':
      return recover(op);
    case 'adopt':
      return adopt(op);
    case 'restore':
      return restore(op);
    case 'edit':
      return edit(op);
    case 'push':
      return checkIn(op);
    case 'reject':
      instance.change(to.planRejected);
      return {};
    case 'checkout':
      instance.change(to.checkedOut(request.by, now()));
      return {};
    case 'forget':
      instance.change(to.forgotten);
      return {};
  }
}

async function planAndApply(
  op: Operation,
  { planOnly, destroy, heal }: { planOnly?: true; destroy?: true; heal?: PlanRequest['heal'] },
): Promise<Conclusion> {
  const { consent, preview, input, oldState } = op.request;
  if (!heal && !(destroy && !op.instance.record.head && !oldState)) await awaitOldState(op);
  if (destroy && (op.base?.blank ?? true)) return clearEmpty(op);
  await op.doing(destroy && !preview ? 'destroying' : 'planning');

  const step = await applyIfAgreed(op, async (chain) => {
    const eager = consent && !chain.onlyPlans && !needsApprovals(op.instance.record);
    const { plan, objection, hazard, idle } = await makePlan(op, chain, { input }, { heal, eager });
    if (idle) return { plan, reason: undefined };
    const { record } = op.instance;
    const reason = hazard ?? objection ?? needsOwnApproval(record, plan) ?? lackOfApprovals(record, plan, op.consent);
    const goes = !planOnly && !preview && !reason && (consent || heal || !isWorthKeeping(plan));
    return goes ? { agreed: plan } : { plan, reason };
  });
  return conclude(op, step);
}

async function approve(op: Operation): Promise<Conclusion> {
  const { record } = op.instance;
  const { consent, run, by, approvedBy = [] } = op.request;
  const pending = record.pending as PlanRef;
  const plan = needsApprovals(record) ? withApprovers(pending, run ? approvedBy : [by]) : pending;
  const reason = (consent ? needsOwnApproval(record, plan) : undefined) ?? lackOfApprovals(record, plan, op.consent);
  // Those who approved a run have not approved this plan by its id.
  if (reason) return awaitApproval(op, consent ? pending : plan, reason);
  op.startFrom(plan.base, plan.forced);
  await op.doing(plan.destroy ? 'destroying' : 'applying');
  return conclude(op, await applySaved(op, plan));
}

async function refresh(op: Operation, cause: 'refresh' | 'check'): Promise<Conclusion> {
  const { instance, request } = op;
  const scheduled = cause === 'check';
  if (instance.record.head || request.oldState) await awaitOldState(op);
  if (!op.base || op.base.blank) return noteDrift(op, undefined);
  if (op.wasGuarded) await refuseNewCredentials(op);
  if (!scheduled) await op.doing('refreshing');

  const { found, sent } = await onSomeHost(op, async (chain) => {
    await prepare(op, chain, { input: request.input });
    const ask = { ...chain.id, earlier: instance.record.drift?.blob };
    let found: Refreshed = await op.unlessStopped(() => chain.host.planRefreshOnly({ ...ask, records: recordsOf(op) }));
    instance.change(to.checksSeen(found.failingChecks));
    const unhealthy = Boolean(found.failingChecks);
    if (found.differs)
      found = { ...found, ...(await op.unlessStopped(() => chain.host.refresh({ ...ask, unhealthy }))) };
    // Wrong credentials make everything look deleted, and a new state version would void the pending plan.
    const saves = !(scheduled && (found.vanished || instance.record.pending));
    const isNews =
      found.differs || found.deployment !== instance.record.deployment || op.base !== instance.record.head?.state;
    if (!op.wasGuarded && needsApprovals(instance.record)) await refuseNewCredentials(op);
    if (!scheduled && isNews) await confirm(op);
    return { found, sent: saves && isNews && (await chain.host.pullState({ ...chain.id, from: 'workdir' })) };
  });
  const applied = op.base;
  if (sent) await commit(op, await awaitNewState(op, sent.signal), { cause }, found);

  const checked = noteDrift(op, found, applied);
  const heal = scheduled ? wantsHealing(op) : undefined;
  if (!heal) return checked;
  const healing = await planAndApply(op, { heal });
  if (healing.reason) await op.say(`The heal waits for approval: ${healing.reason}.`);
  return { ...checked, ...healing, healed: healing.outcome === undefined };
}

async function recover(op: Operation): Promise<Conclusion> {
  const { instance, request } = op;
  const run = instance.record.interruption as Interruption;
  await op.doing('planning');
  // A host that was only cut off may have reported late what it learned after its journal was sealed.
  const pulled =
    run.version === (instance.record.head?.version ?? 0) ? await follow(op, { run }, 'late report') : undefined;
  const doubt = pulled?.doubt ?? run.doubt;
  await instance.save(to.interrupted({ ...run, doubt }));
  if (request.doubt === 'dismiss') {
    await confirm(op);
    instance.change(to.dismissed(op.id, now()));
    return {};
  }

  const resume = { plan: run.plan.blob, doubt: doubt.blob, retry: request.doubt === 'retry' };
  if ((run.consent ?? 'approval') === 'approval') op.restOn('approval');
  // To retry, to import and to bring new credentials are decisions that the first approvals did not make.
  const decides =
    needsApprovals(instance.record) && ((resume.retry && doubt.count > 0) || (await amends(op, run.plan.deployment)));
  const step = await replan(op, resume, decides ? undefined : run.plan, request.consent);
  return conclude(op, step);
}

async function adopt(op: Operation): Promise<Conclusion> {
  await awaitOldState(op, 'must come');
  if (!op.base) throw new TempehError('invalid-input', 'There is nothing to adopt in an empty state.');
  await op.doing('planning');
  const { plan, signal, files } = await onSomeHost(op, async (chain) => {
    const { plan } = await makePlan(op, chain, { input: op.request.input, fresh: true }, {});
    await confirm(op);
    return { plan, ...(await chain.host.pullState({ ...chain.id, from: 'workdir' })) };
  });
  await commit(op, await awaitNewState(op, signal), { cause: 'adopt' }, { deployment: plan.deployment, files });
  op.instance.change(to.adopted(plan));
  return keepPlan(op, plan);
}

async function restore(op: Operation): Promise<Conclusion> {
  await awaitOldState(op, 'must come');
  const id = { instance: op.instance.name, operation: op.id, chain: op.nextId() };
  await confirm(op);
  const { signal } = (await anyWorker(op.instance.worker.leaseMs).pullState({
    ...id,
    from: { state: op.base },
  })) as Sent;
  await commit(op, await awaitNewState(op, signal), { cause: 'restore' });
  return {};
}

async function edit(op: Operation): Promise<Conclusion> {
  const { instance, request } = op;
  await op.doing('planning');

  const { found, sent } = await onSomeHost(op, async (chain) => {
    await prepare(op, chain, {});
    const { head, settings } = instance.record;
    const ask = { input: request.input, version: head?.version, exemptions: exemptionsOf(settings, undefined) };
    const found = await op.unlessStopped(() => chain.host.editState({ ...chain.id, ...ask }));
    if (!found.changed) return { found };
    if (!request.preview) await confirm(op);
    refuseProtectedEdit(instance.record, found);
    return { found, sent: !request.preview && (await chain.host.pullState({ ...chain.id, from: 'workdir' })) };
  });
  if (sent) await commit(op, await awaitNewState(op, sent.signal), { cause: 'edit', edit: found.action });
  return { edits: found.changes };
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
  const destroy = traitsOf(op.request.kind).ends === 'destroying';
  return op.unlessStopped(async () => {
    await host.createTFFile({ ...id, ...source, history, base: op.base, destroy });
    await host.init(id);
    await host.pushState({ ...id, state: op.base });
  });
}

/** `idle` says that there is nothing to apply, and that applying it anyway would store what nobody has agreed to. */
async function makePlan(op: Operation, chain: Chain, source: ConfigSource, request: PlanRequest) {
  await prepare(op, chain, source);
  const apart = chain.onlyPlans || undefined;
  // Whatever is stored is what later runs with the credentials that can write.
  const compares = (!request.heal && needsApprovals(op.instance.record)) || (apart && op.request.kind === 'apply');
  const settings =
    op.deferred && (compares ? describeAllSettings : describeChange)(op.instance.record.settings, op.deferred);
  const exemptions = exemptionsOf(op.instance.record.settings, op.request.settings);
  const planned: Planned = await op.unlessStopped(() =>
    chain.host.plan({ ...chain.id, ...request, preview: op.request.preview, settings, exemptions, compares, apart }),
  );
  const made = op.withCurrentSettings({
    ...planned.plan,
    settings: op.deferred,
    heals: request.heal && true,
    run: op.request.run,
    forced: op.forced,
    by: op.request.by,
    at: now(),
  });
  const { record } = op.instance;
  const plan =
    compares && op.request.kind !== 'adopt' ? judgeRestating(record, made) : { ...made, restates: undefined };
  if (!op.request.preview) op.instance.change(to.planned(plan));
  return { ...planned, plan, idle: compares && !isWorthKeeping(plan) && plan.deployment !== record.deployment };
}

/** Plans on some host, and applies the plan if it is agreed: on that host, unless it is of the plan pool. */
async function applyIfAgreed(op: Operation, decide: (chain: Chain) => Promise<Agreed | Held>): Promise<Begun | Held> {
  const step = await onSomeHost(op, async (chain) => {
    const decided = await decide(chain);
    return 'agreed' in decided && !chain.onlyPlans ? applyPlan(op, chain, decided.agreed) : decided;
  });
  return 'agreed' in step ? applySaved(op, step.agreed) : step;
}

function applySaved(op: Operation, plan: PlanRef): Promise<Begun | Held> {
  const applyThere = async (chain: Chain) => {
    await prepare(op, chain, { plan: plan.blob });
    return applyPlan(op, chain, plan);
  };
  return onSomeHost(op, applyThere, plan);
}

/** Hands a saved plan to a supervisor, once. From here on, only its journal says what happened. */
async function applyPlan(op: Operation, chain: Chain, planned: PlanRef): Promise<Begun | Held> {
  op.throwIfStopped();
  const reason = await confirm(op, planned);
  const plan = op.withCurrentSettings(planned);
  if (reason) return { plan, reason };
  const run = { journal: op.nextId(), plan, consent: op.consent };
  op.instance.change(to.applyBegun(plan, Date.now()));
  op.beginChanging();
  await op.report({ activity: plan.destroy ? 'destroying' : 'applying', supervised: run });

  const args = { ...chain.id, journal: run.journal, plan: plan.blob, start: true };
  try {
    await (plan.destroy ? chain.follower.destroy(args) : chain.follower.apply(args));
    return { run, followed: true };
  } catch (error) {
    if (isHostLost(error)) await op.say('Its worker is gone. Another follows the journal.');
    else if (!isCancellation(error) && checksLastMoment()) await op.say(failureOf(error).message);
    return { run };
  }
}

/** Follows a journal to its end or its seal, from any worker, and commits the state that it reached. */
async function follow(op: Operation, { run, followed }: Begun, late?: 'late report'): Promise<Pulled> {
  const { journal, plan } = run;
  const worker = anyWorker(op.instance.worker.leaseMs);
  const id = { instance: op.instance.name, operation: op.id, chain: journal };
  const args = { ...id, journal, plan: plan.blob, start: false };
  if (!late && !followed) {
    // A lost host's open polls may each swallow a follower, so one more than that is sent. They do not interfere.
    const reattach = () => (plan.destroy ? worker.destroy(args) : worker.apply(args));
    await Promise.race(Array.from({ length: SHARED_POLLS + 1 }, reattach));
  }

  const pulled = (await worker.pullState({
    ...id,
    from: {
      journal,
      plan: plan.blob,
      base: op.base,
      aside: late && 'aside',
      unsettled: op.instance.record.unsettled?.blob,
    },
  })) as Pulled;
  if (!pulled.signal) return pulled;
  const unfinished = pulled.end === 'succeeded' ? undefined : late ? 'recovered' : pulled.end;
  const origin: Origin = { cause: plan.destroy ? 'destroy' : 'apply', unfinished };
  const { deployment, partial } = plan;
  await commit(op, await awaitNewState(op, pulled.signal), origin, { ...pulled, deployment, partial, plan });
  op.instance.change(to.leftUnsettled(pulled.unsettled));
  return pulled;
}

/** A chain ends with a run that has begun, or with a plan that may not begin yet. */
function conclude(op: Operation, step: Begun | Held) {
  return 'run' in step ? finishRun(op, step) : awaitApproval(op, step.plan, step.reason);
}

/** Ends an apply or destroy. After a crash it plans again, and goes on where that is safe without a person. */
async function finishRun(op: Operation, first: Begun): Promise<Conclusion> {
  op.restOn(first.run.consent ?? 'approval');
  let [{ run }, pulled] = [first, await follow(op, first)];
  for (let crashes = 0; pulled.end === 'crashed' || (pulled.end === 'succeeded' && run.plan.owes); ) {
    const invoke = pulled.end === 'succeeded' || undefined;
    if (!invoke) crashes += 1;
    const stop = reasonToWait(op, pulled, crashes);
    if (stop) return interrupt(op, run, pulled, stop);
    op.restOn(op.consent, pulled.needsDecision);
    let step: Begun | Held;
    try {
      step = await replan(op, { plan: run.plan.blob, doubt: pulled.doubt.blob, retry: true, invoke }, run.plan);
    } catch (error) {
      return interrupt(op, run, pulled, { error });
    }
    if ('run' in step) [{ run }, pulled] = [step, await follow(op, step)];
    else if (!invoke) return interrupt(op, run, pulled, step.reason as string);
    else {
      // A recovery would only come to this plan again, so it waits for an approval of its own.
      keepPlan(op, { ...step.plan, run: undefined });
      const approval = `tempeh approve ${op.instance.name} ${step.plan.id}`;
      return interrupt(op, run, pulled, `${step.reason}, which awaits \`${approval}\``);
    }
  }
  return concludeApply(op, run.plan, pulled);
}

/**
 * Plans what is left of a run that was cut off, and applies it if the first approval covers it. Those who approved
 * the `first` plan count for this one only then.
 */
async function replan(op: Operation, resume: Resume, first: PlanRef | undefined, consent?: boolean) {
  // The input of any other operation is in the plan that it resumes already.
  const input = traitsOf(op.request.kind).continues === 'the interrupted plan' ? op.request.input : undefined;
  const source = { input, resume: resume.plan, doubt: resume.doubt };
  const step = await applyIfAgreed(op, async (chain) => {
    const { plan, objection, hazard } = await makePlan(op, chain, source, { resume });
    const { record } = op.instance;
    const reason = hazard ?? (objection && (consent ? needsOwnApproval(record, plan) : objection));
    if (reason) return { plan, reason };
    if (objection) op.restOn('blanket');
    const agreed = { ...plan, approvedBy: objection ? undefined : first?.approvedBy };
    const lack = lackOfApprovals(record, agreed, op.consent);
    return lack ? { plan, reason: lackOfApprovals(record, plan, op.consent) } : { agreed };
  });
  return 'run' in step ? step : { ...step, plan: { ...step.plan, approvedBy: undefined } };
}

async function awaitApproval(op: Operation, plan: PlanRef, reason?: string): Promise<Conclusion> {
  if (op.request.preview) return { plan };
  await confirm(op, plan);
  // A plan that its fleet run could not approve now awaits a person.
  const run = traitsOf(op.request.kind).continues === 'the pending plan' ? undefined : plan.run;
  return keepPlan(op, { ...op.withCurrentSettings(plan), run }, reason);
}

function keepPlan(op: Operation, held: PlanRef, reason?: string): Conclusion {
  const approvals = approvalsOf(op.instance.record, held);
  // The instance may have come to need approvals only since the plan was made.
  const plan: PlanRef = approvals && reason && !held.changed ? { ...held, restates: true } : held;
  op.instance.change(to.planKept(plan));
  return isWorthKeeping(plan) ? { outcome: 'awaiting-approval', plan, reason, approvals } : { plan };
}

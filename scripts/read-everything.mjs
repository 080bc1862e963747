// What every later release must read from a recorded store. A release's fixture has the fields that this gave then, so
// add fields and change none. It leaves out sentences that Tempeh composes as it reads, which a release may reword.
import { createHash } from 'node:crypto';

/** @import { Instance, Plan, Tempeh } from '#dist/index.js' */

/** @template T @param {T} object @param {(keyof T)[]} keys */
const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));

/** One line of the fixture. @template T @param {T} object @param {(keyof T)[]} keys */
const line = (object, ...keys) => keys.map((key) => String(object[key] ?? '-') || '-').join(' ');

/** @param {Plan | null} plan */
const changesOf = (plan) => plan?.changes.map((change) => line(change, 'action', 'address')) ?? null;

/** @template T, R @param {T[]} items @param {(item: T) => string} nameOf @param {(item: T) => Promise<R>} read */
async function byName(items, nameOf, read) {
  /** @type {Record<string, R>} */
  const found = {};
  for (const item of items) found[nameOf(item)] = await read(item);
  return found;
}

/** @param {Instance} instance */
async function readInstance(instance) {
  const history = await instance.history();
  const states = await Promise.all(history.map(({ version }) => instance.state.pull({ version })));
  const status = await instance.status();
  const planIds = history.flatMap(({ planId }) => planId ?? []);
  return {
    ...pick(status, 'status', 'stateVersion', 'labels', 'protect', 'inDoubt', 'protectExcept', 'expiresAt', 'spec'),
    ...pick(status, 'onDoubt', 'onDrift', 'timeout', 'pool', 'planPool', 'approvals', 'dependsOn', 'outOfDate'),
    ...pick(status, 'checkedOutBy', 'failingChecks', 'lastGoodCheck', 'lastFullCheck'),
    outputs: await instance.outputs(),
    secrets: await instance.outputs({ showSecrets: true }),
    versions: history.map(({ version, serial, at, by, why }) => `${version} ${serial} ${at} ${by} ${why}`),
    specChanges: history.map(({ spec }) => spec.map((change) => line(change, 'kind', 'name')).join()),
    states: states.map((state) => createHash('sha256').update(state).digest('hex')),
    keptPlans: await byName(planIds, String, async (planId) => changesOf(await instance.findPlan(planId))),
    pending: changesOf(await instance.pendingPlan()),
    pendingPlan: status.pendingPlan && pick(status.pendingPlan, 'id', 'by', 'at', 'approvals'),
    log: (await instance.logs()).map(({ type }) => type).join(),
  };
}

/** @param {Tempeh} tempeh @param {string} id */
async function readRun(tempeh, id) {
  const run = tempeh.run(id);
  const report = await run.status();
  const { review, instances } = report;
  return {
    ...pick(report, 'by', 'at', 'ok', 'savedAs', 'reviewed', 'undoes'),
    review: review && {
      ...pick(review, 'waves', 'unchanged', 'restated', 'deferred', 'approvals'),
      groups: review.groups.map((group) => group.instances.join()),
      values: review.values.length,
      differences: review.differences.length,
    },
    outcomes: instances.map((one) => line(one, 'name', 'outcome', 'operationId')),
    plans: await byName(
      instances,
      ({ name }) => name,
      async ({ name }) => changesOf(await run.plan(name)),
    ),
  };
}

/** What a store tells through the library, as plain data. @param {Tempeh} tempeh */
export async function readEverything(tempeh) {
  // This comes first, since to read a state or a secret adds to the trail.
  const audit = (await tempeh.audit()).map((entry) => {
    const asked = line(entry, 'at', 'by', 'action', 'instance', 'detail', 'reason', 'planId', 'operationId', 'run');
    return `${asked}: ${line(entry, 'outcome', 'result', 'stateVersion', 'plannedBy', 'approvedBy')}`;
  });
  const listed = await tempeh.list({ show: ['inputs.value', 'moduleDigest'] });
  const runs = await tempeh.runs();
  return {
    audit,
    listed: listed.map(({ name, status, outOfDate, fields }) => ({ name, status, outOfDate, fields })),
    found: (await tempeh.search('terraform_data')).map((hit) => line(hit, 'instance', 'address', 'id')),
    instances: await byName(
      listed,
      ({ name }) => name,
      ({ name }) => readInstance(tempeh.instance(name)),
    ),
    runs: runs.map((run) => line(run, 'id', 'kind', 'status')),
    reports: await byName(
      runs,
      ({ id }) => id,
      ({ id }) => readRun(tempeh, id),
    ),
    schedules: (await tempeh.schedules.list()).map((schedule) =>
      pick(schedule, 'id', 'every', 'cron', 'timeZone', 'instance', 'labels', 'lastSweep'),
    ),
    tokens: await tempeh.tokens.list(),
    sessions: await tempeh.sessions.list(),
  };
}

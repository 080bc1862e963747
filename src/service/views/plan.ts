import { explainChange } from '../../formats/plan/headings.js';
import { countChanges, hidesPart, type Verb, verbsOf } from '../../model/changes.js';
import { describeDifference } from '../../model/differences.js';
import { unlessDamaged } from '../../model/errors.js';
import { isHarsh } from '../../model/fleet/groups.js';
import type { InstanceRecord } from '../../model/record.js';
import { Secrets } from '../../model/secrets.js';
import type { Store } from '../../store/store.js';
import { pinnedDifferences } from '../pinned-differences.js';
import { readPinnedSpec, readPlan } from '../reading.js';
import type { Plan } from '../types.js';
import type { HarshEffect, PlanItem, PlanPage, Range } from './types.js';
import { few, matcher, windowOf } from './window.js';

const ORDER: Verb[] = ['delete', 'replace', 'forget', 'invoke', 'update', 'create', 'import', 'move', 'read'];
export const MOST_HARSH = 100;

export const harshestFirst = <T extends { action: Verb }>(all: T[]): T[] =>
  all.toSorted((a, b) => ORDER.indexOf(a.action) - ORDER.indexOf(b.action));

export function viewPlan(
  plan: Plan,
  query: Range & { text?: string | undefined; action?: string | undefined },
  differences: string[] = [],
): PlanPage {
  const { planId, changed, outputs, destroy, partial, notes, warnings } = plan;
  const matches = matcher(query.text);
  const all = harshestFirst(itemsOf(plan));
  const wanted = all.filter(({ action, address }) => (query.action ?? action) === action && matches(address));
  return {
    ...{ planId, changed, outputs, destroy, partial, notes, warnings },
    // Where the instance needs approvals, a note has them already.
    differences: notes.some((note) => differences.every((one) => note.includes(one))) ? [] : differences,
    ...windowOf(wanted, query),
    counts: countChanges(all),
    harsh: harshOf(plan),
    shortened: [...all.flatMap(({ attributes }) => attributes), ...outputs].filter(hidesPart).length,
  };
}

function harshOf({ changes, actions }: Plan) {
  const effects = changes.map((change): HarshEffect => {
    const { action, address, importing, forgetsOld, deposed } = change;
    return { action, address, ...((importing || forgetsOld || deposed) && { explanation: explainChange(change) }) };
  });
  return few(harshestFirst([...effects, ...verbsOf({ changes: [], actions })].filter(isHarsh)), MOST_HARSH);
}

export async function unfinishedOf(store: Store, record: InstanceRecord | undefined) {
  const blob = record?.interruption?.plan.blob;
  return blob ? unlessDamaged(readPlan(store, blob).then(harshOf), () => null) : null;
}

function itemsOf({ changes, actions, actionArguments }: Plan): PlanItem[] {
  return [
    ...changes.map((change) => {
      const { address, action, attributes } = change;
      return { address, action, attributes, explanation: explainChange(change) };
    }),
    ...actions.map(({ address, trigger }, index): PlanItem => {
      const explanation = `will be invoked${trigger ? `, on ${trigger.event} of ${trigger.address}` : ''}`;
      return { address, action: 'invoke', attributes: actionArguments?.[index]?.attributes ?? [], explanation };
    }),
  ];
}

/** Much of what a plan brings is in none of its changes, such as a provisioner's command or a role to assume. */
export async function differencesOf(store: Store, record: InstanceRecord | undefined, planId: string) {
  const { pending, deployment } = record ?? {};
  if (pending?.id !== planId) return [];
  const describe = async () => {
    const secrets = new Secrets((await readPinnedSpec(store, pending.deployment)).secrets);
    const differences = await pinnedDifferences(store, deployment, pending.deployment);
    return differences.map((one) => secrets.scrub(describeDifference(one)));
  };
  return unlessDamaged(describe(), ({ message }) => [message]);
}

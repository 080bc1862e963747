import { countChanges, describeCounts, verbsOf } from '../../model/changes.js';
import { groupBy } from '../../model/lists.js';
import type { AdoptedInstance, AdoptionReport } from '../../service/adoption/types.js';
import type { Plan } from '../../service/types.js';
import { table } from '../terminal.js';
import { renderPlan } from './plan.js';
import { indent, some } from './words.js';

const PLANS_SHOWN = 10;

const namesOf = (instances: AdoptedInstance[]) => some(instances.map(({ name }) => name));

/** The table comes last, since all the rest explains it. */
export function renderAdoption({ instances, dryRun, strayFiles }: AdoptionReport): string {
  const changing = instances.filter(({ plan }) => plan?.changed);
  const rows = instances.map(({ name, outcome, resources, plan }) => [
    name,
    outcome,
    String(resources ?? ''),
    plan ? summaryOf(plan) : '',
  ]);
  const counts = groupBy(instances, ({ outcome }) => outcome).map((alike) => `${alike.length} ${alike[0].outcome}`);
  const closing = [
    `Instances: ${counts.join(', ') || 'none'}. ${dryRun ? 'Nothing was adopted' : 'No resource was changed'}.`,
    !dryRun &&
      changing.length > 0 &&
      `Plans that await approval: ${namesOf(changing)}. Review them before \`tempeh approve\` or \`tempeh up\` applies them.`,
  ];
  return [
    ...renderPlans(changing),
    ...renderShared(instances, ({ notes }) => notes),
    ...renderShared(instances, ({ outcome, reason }) => (reason ? [`${outcome}: ${reason}`] : [])),
    ...(strayFiles.length > 0
      ? [`Warning: these state files have no row, and are left out: ${some(strayFiles)}.`]
      : []),
    table([['NAME', 'OUTCOME', 'RESOURCES', 'FIRST PLAN'], ...rows]),
    closing.filter(Boolean).join('\n'),
  ].join('\n\n');
}

function summaryOf(plan: Plan): string {
  if (!plan.changed) return 'empty';
  const verbs = verbsOf(plan);
  const summary = verbs.length > 0 ? describeCounts(countChanges(verbs)) : 'only outputs change';
  return plan.planId ? `${summary} (plan ${plan.planId})` : summary;
}

/** One plan for each group that does the same things. */
function renderPlans(changing: AdoptedInstance[]): string[] {
  const groups = groupBy(changing, ({ plan }) =>
    JSON.stringify([verbsOf(plan as Plan).map(({ action, address }) => [action, address]), plan?.outputs.length]),
  );
  const shown = groups.slice(0, PLANS_SHOWN).map(([{ name, plan }, ...others]) => {
    const alike = others.length > 0 ? `, which is like that of ${namesOf(others)}` : '';
    return `The plan of ${name}${alike}:\n${indent(renderPlan(plan as Plan))}`;
  });
  const rest = groups.slice(PLANS_SHOWN).flat();
  return rest.length > 0 ? [...shown, `The plans of ${namesOf(rest)} are in --json.`] : shown;
}

/** Each text once, under the instances that share it. */
function renderShared(instances: AdoptedInstance[], textsOf: (instance: AdoptedInstance) => string[]): string[] {
  const all = instances.flatMap((instance) => textsOf(instance).map((text) => ({ text, instance })));
  return groupBy(all, ({ text }) => text).map(
    (alike) => `${namesOf(alike.map(({ instance }) => instance))}:\n${indent(alike[0].text)}`,
  );
}

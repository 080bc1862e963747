import { beyond, describeEffect, type Effect } from '../../model/fleet/groups.js';
import type { InstanceOutcome, PlanGroup, Review, RunReport, RunSummary } from '../../service/fleet/types.js';
import { paint, table } from '../terminal.js';

const NAMES_SHOWN = 10;

function some(names: string[]): string {
  const rest = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

const indent = (text: string, by = '    ') => text.replace(/^(?=.)/gm, by);
const isHarsh = ({ action }: Effect) => ['delete', 'replace', 'invoke'].includes(action);

/** A group that does all that the largest does is told by what it does besides, which is what makes it odd. */
function renderGroup({ effects, instances }: PlanGroup, largest: PlanGroup): string {
  const more = beyond(effects, largest.effects);
  const also = more.length > 0 && beyond(largest.effects, effects).length === 0;
  const shown = also ? more : effects;
  // Nothing that is deleted, replaced or invoked is ever left out.
  const listed = shown.filter((effect, index) => isHarsh(effect) || index < 20);
  const lines = listed.map((effect) => {
    const line = describeEffect(effect);
    return isHarsh(effect) ? paint('red', line) : line;
  });
  if (listed.length < shown.length) lines.push(`and ${shown.length - listed.length} more changes`);
  const count = `${instances.length} ${also ? 'also ' : ''}`;
  return `${count}${lines.join(`\n${' '.repeat(count.length)}`)}\n${paint('dim', indent(some(instances)))}`;
}

export function renderReview(review: Review): string {
  const { groups, waves, unchanged, restated, deferred, problems, orphans } = review;
  const waiting = new Map<string, string[]>();
  for (const { name, waitsFor } of deferred) {
    const names = waiting.get(some(waitsFor)) ?? [];
    names.push(name);
    waiting.set(some(waitsFor), names);
  }
  const counted = (names: string[], what: string) =>
    names.length > 0 ? [`${names.length} ${what}\n${paint('dim', indent(some(names)))}`] : [];
  const parts = [
    ...groups.map((group) => renderGroup(group, groups[0] as PlanGroup)),
    ...[...waiting].flatMap(([what, names]) =>
      counted(names, `cannot be planned yet: ${what} is not known until it is applied`),
    ),
    ...counted(unchanged, 'unchanged'),
    ...counted(restated, 'of those will store a new spec or settings'),
    ...counted(review.protected, 'protected, and left for an approval of their own'),
    ...problems.map(renderOutcome),
    ...counted(orphans, 'no longer in the manifest, and left alone. To remove one: tempeh destroy NAME'),
  ];
  if (waves.length > 1)
    parts.push(`\nWaves: ${waves.map((wave) => wave.length).join(', ')}. First: ${some(waves[0] ?? [])}.`);
  return parts.join('\n') || 'No instances.';
}

export function renderOutcome({ name, outcome, reason }: InstanceOutcome): string {
  return `${name}: ${outcome}${reason ? `\n${indent(reason)}` : ''}`;
}

const ENDINGS: Partial<Record<RunReport['status'], string>> = {
  planned: 'only planned, and changed nothing',
  incomplete: 'is incomplete. Run it again once the causes are mended: it skips what is done',
  stopped: 'stopped, with more failures than --max-failures allows. Running it again skips what is done',
  cancelled: 'was cancelled. Running it again skips what is done',
  abandoned: 'lost its command or its Temporal. Run it again to finish: it skips what is done',
  succeeded: 'succeeded',
};

export function renderReport({ id, kind, status, instances, reason }: RunReport): string {
  const counts = new Map<string, number>();
  for (const { outcome } of instances) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  const tally = [...counts].map(([outcome, count]) => `${count} ${outcome}`).join(', ') || 'No instances';
  const rows = instances.map(({ name, outcome, reason }) => [name, outcome, reason?.split('\n')[0] ?? '']);
  const verdict = `${tally}. The ${kind} ${id} ${ENDINGS[status] ?? `is ${status}`}.${reason ? ` ${reason}` : ''}`;
  return status === 'planned' ? verdict : `${table([['NAME', 'OUTCOME', ''], ...rows])}\n\n${verdict}`;
}

export function renderRuns(runs: RunSummary[]): string {
  if (runs.length === 0) return 'No runs.';
  const rows = runs.map(({ id, kind, status, by, at }) => [id, kind, status, `${at.slice(0, 19)}Z`, by]);
  return table([['ID', 'KIND', 'STATUS', 'STARTED', 'BY'], ...rows]);
}

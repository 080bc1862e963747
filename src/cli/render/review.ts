import { describeDifference } from '../../model/differences.js';
import { beyond, describeEffect, isHarsh } from '../../model/fleet/groups.js';
import type { RunKind } from '../../model/fleet/run.js';
import { type AttributeValues, describeValues } from '../../model/fleet/values.js';
import { groupBy } from '../../model/lists.js';
import type { InstanceOutcome, PlanGroup, Review } from '../../service/fleet/types.js';
import { paint } from '../terminal.js';
import { renderApprovals } from './approvals.js';
import { renderWarning } from './plan.js';
import { countInstances, indent, some } from './words.js';

const EFFECTS_SHOWN = 20;
const LINES_SHOWN = 20;
const VALUES_SHOWN = 6;

const subject = (names: string[]) => `${countInstances(names.length)} (${some(names)})`;

/** What one approval of a fleet run covers. */
export function renderReview(review: Review): string {
  const { groups, waves, deferred, problems, orphans, passedOver, approvals } = review;
  const restated = new Set(review.restated);
  const unchanged = review.unchanged.filter((name) => !restated.has(name));
  const sentence = (names: string[], text: (is: string) => string) =>
    names.length > 0 ? [`${subject(names)} ${text(names.length === 1 ? 'is' : 'are')}`] : [];
  const changes = [
    ...groups.map((group) => renderGroup(group, groups[0] as PlanGroup)),
    ...groupBy(deferred, ({ waitsFor }) => some(waitsFor)).flatMap((alike) =>
      sentence(
        alike.map(({ name }) => name),
        (is) => `cannot be planned yet, and ${is} waiting for ${some(alike[0].waitsFor)}.`,
      ),
    ),
    ...sentence(review.restated, () => 'will store a new spec or settings, and change no resource.'),
    ...sentence(unchanged, (is) => `${is} unchanged.`),
    ...sentence(review.protected, (is) => `${is} protected, and will wait for \`tempeh approve\`.`),
    ...(approvals
      ? sentence(
          approvals.instances,
          (is) => `${is} changed only with approvals, which the run gives. ${renderApprovals(approvals)}`,
        )
      : []),
    ...sentence(
      orphans,
      (is) =>
        `${is} no longer in the manifest, and will be left alone. Unless it was renamed, remove one with: tempeh destroy NAME`,
    ),
    ...(passedOver > 0
      ? [`${countInstances(passedOver)} of the manifest ${passedOver === 1 ? 'is' : 'are'} not selected.`]
      : []),
  ];
  const parts = [
    changes.join('\n'),
    groups.flatMap((_, index) => renderValues(review, index)).join('\n'),
    renderDifferences(review),
    renderWarnings(review),
    renderReasons(problems),
    waves.length > 1 && renderWaves(waves),
  ];
  return parts.filter(Boolean).join('\n\n') || 'No instances.';
}

export function renderQuestion(kind: RunKind, { deferred }: Review): string {
  const later = 'What cannot be planned yet is planned later. You are asked again if that does more than create.\n';
  return (
    (deferred.length > 0 ? later : '') +
    ({ down: 'Destroy these instances?', undo: 'Roll these back?' }[kind as string] ?? 'Apply these changes?')
  );
}

/** A group that does all that the largest does is told by what it does besides, which is what makes it odd. */
function renderGroup({ effects, instances }: PlanGroup, largest: PlanGroup): string {
  const more = beyond(effects, largest.effects);
  const also = more.length > 0 && beyond(largest.effects, effects).length === 0;
  const shown = also ? more : effects;
  // Nothing that is deleted, replaced or invoked is ever left out.
  const kept = shown.filter((effect, index) => isHarsh(effect) || index < EFFECTS_SHOWN);
  const lines = kept.map((effect) => {
    const line = describeEffect(effect);
    return isHarsh(effect) ? paint('red', line) : line;
  });
  if (kept.length < shown.length) lines.push(`and ${shown.length - kept.length} more`);
  const will = also ? `will do the same as ${largest.instances[0]}, and also` : 'will';
  return `${subject(instances)} ${will}:\n${indent(lines.join('\n'))}`;
}

/** What all set alike in a create is left to the plan. */
function renderValues({ groups, values, omittedValues }: Review, group: number): string[] {
  const created = new Set(
    groups[group]?.effects.flatMap(({ action, address }) => (action === 'create' ? address : [])),
  );
  const isNews = ({ address, values }: AttributeValues) =>
    values.length > 1 || !(created.has(address) || address.startsWith('output.'));
  const own = values.filter((one) => one.group === group && isNews(one));
  const lines = own.map((one) => `${one.address}: ${describeValues(one, VALUES_SHOWN, shorten)}`);
  return lines.length > 0
    ? [`Values in ${subject(groups[group]?.instances ?? [])}:\n${listed(lines, omittedValues[group])}`]
    : [];
}

const shorten = (text: string) => (text.length > 160 ? `${text.slice(0, 160)}...` : text);

function listed(lines: string[], omitted = 0): string {
  const rest = Math.max(lines.length - LINES_SHOWN, 0) + omitted;
  return indent([...lines.slice(0, LINES_SHOWN), ...(rest > 0 ? [`and ${rest} more; see --json`] : [])].join('\n'));
}

function renderDifferences({ differences }: Review): string {
  const lines = groupBy(differences, ({ instances }) => instances.join()).map(
    (alike) => `${subject(alike[0].instances)}: ${alike.map(describeDifference).join('; ')}`,
  );
  return lines.length > 0 ? `Changes to specs and settings:\n${listed(lines)}` : '';
}

function renderWarnings({ warnings }: Review): string {
  const blocks = warnings
    .slice(0, LINES_SHOWN)
    .map((warning) => `${renderWarning(warning)}\n${indent(`In ${subject(warning.instances)}.`)}`);
  const rest = warnings.length - blocks.length;
  return [...blocks, ...(rest > 0 ? [`And ${rest} more warnings; see --json.`] : [])].join('\n\n');
}

/** `--waves` takes running totals, so each wave shows its total beside its size. */
function renderWaves(waves: string[][]): string {
  let total = 0;
  const lines = waves.map((names, index) => {
    total += names.length;
    const size = index === 0 ? countInstances(total) : `${names.length} more, ${total} in all`;
    return `Wave ${index + 1}: ${size} (${some(names)})`;
  });
  return lines.join('\n');
}

/** Each reason in full, and once for all the instances that share it. */
export function renderReasons(outcomes: InstanceOutcome[]): string {
  const blocks = groupBy(outcomes, ({ outcome, reason }) => `${outcome} ${reason}`).map((alike) => {
    const [{ outcome, reason }] = alike;
    return `${alike.map(({ name }) => name).join(', ')}: ${outcome}${reason ? `\n${indent(reason)}` : ''}`;
  });
  return blocks.join('\n\n');
}

import { describeCheck } from '../../model/changes.js';
import { describeDifference } from '../../model/differences.js';
import { describeEffect, isHarsh } from '../../model/fleet/groups.js';
import { describeValues } from '../../model/fleet/values.js';
import { firstFew, groupBy } from '../../model/lists.js';
import { printable } from '../../model/printable.js';
import type { InstanceOutcome, PlanGroup, Review, RunReport } from '../../service/fleet/types.js';

/** GitHub takes 65,536 characters in a comment. The rest is room for a job's own lines. */
export const MARKDOWN_LIMIT = 64_000;
/** Kept for each later section, so that no one section crowds out the rest. */
const RESERVE = 4000;
const LONGEST_TEXT = 300;
const LONGEST_BLOCK = 2000;
const MOST_NAMES = 10;

/** A list under a heading. Whatever does not fit is cut from its end, and counted in `noun`s. */
interface Section {
  heading: string;
  noun: string;
  /** They may be cut to suit the room that they get. */
  items(room: number): string[];
}

/** Users' text, in a span that it cannot close. Nothing in one is a link, a mention or markup. */
function code(text: string): string {
  const line = printable(text.replace(/\s+/g, ' ').trim());
  const shown = line.length > LONGEST_TEXT ? `${line.slice(0, LONGEST_TEXT)}...` : line;
  const ticks = fenceFor(shown, 1);
  return ticks.length > 1 ? `${ticks} ${shown} ${ticks}` : `\`${shown || ' '}\``;
}

function block(text: string): string {
  const rest = text.length - LONGEST_BLOCK;
  const shown = printable(rest > 0 ? `${text.slice(0, LONGEST_BLOCK)}\n(and ${rest} more characters)` : text);
  return `${fenceFor(shown, 3)}text\n${shown}\n${fenceFor(shown, 3)}`;
}

const fenceFor = (text: string, least: number) =>
  '`'.repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)));

/** `summary` is HTML, so it holds none of users' text. */
const folded = (summary: string, body: string) => `<details><summary>${summary}</summary>\n\n${body}\n\n</details>\n`;

const count = (number: number, noun: string) => `${number} ${noun}${number === 1 ? '' : 's'}`;

const who = (names: string[]) => firstFew(names, MOST_NAMES, code);

/** A run as a pull request's comment. What can do harm comes first, and it is never longer than `MARKDOWN_LIMIT`. */
export function renderMarkdown(report: RunReport): string {
  const { review } = report;
  const sections = [
    ...(review ? [harm(review), unplanned(review)] : []),
    problems(report.instances),
    ...(review ? [oddValues(review), warnings(review), differences(review), groups(review), rest(review)] : []),
  ].filter(({ items }) => items(0).length > 0);
  let text = heading(report);
  for (const [index, section] of sections.entries()) {
    text += fit(section, MARKDOWN_LIMIT - text.length - RESERVE * (sections.length - index - 1));
  }
  return text;
}

function fit({ heading, noun, ...section }: Section, room: number): string {
  const items = section.items(room);
  let text = `\n### ${heading}\n\n`;
  let shown = 0;
  // The line that counts the rest takes under 200 characters.
  for (; shown < items.length && text.length + (items[shown] as string).length < room - 200; shown += 1)
    text += `${items[shown]}\n`;
  const cut = items.length - shown;
  return cut > 0
    ? `${text}\n**${count(cut, `more ${noun}`)} cut for length.** \`tempeh rollout status\` has ${cut === 1 ? 'it' : 'them'}.\n`
    : text;
}

function heading({ id, kind, status, ok, instances, savedAs, reason }: RunReport): string {
  const counts = groupBy(instances, ({ outcome }) => outcome).map(
    (alike) => `${alike.length} ${alike[0].outcome === 'planned' ? 'with changes' : alike[0].outcome}`,
  );
  const title = status === 'planned' ? (ok ? 'review' : 'review, with failures') : status;
  const key = savedAs ? `, saved as ${code(savedAs)}` : '';
  const fault = reason ? `\n${block(reason)}\n` : '';
  return `## \`tempeh ${kind}\`: ${title}\n\n**Instances: ${counts.join(', ') || 'none'}.** Run ${code(id)}${key}.\n${fault}`;
}

/** By effect and not by group, the rarest first. */
function harm({ groups }: Review): Section {
  const harsh = groups.flatMap(({ effects, instances }) =>
    effects.filter(isHarsh).map((effect) => ({ effect, instances })),
  );
  const items = groupBy(harsh, ({ effect }) => describeEffect(effect))
    .map((alike) => ({ effect: alike[0].effect, instances: alike.flatMap(({ instances }) => instances) }))
    .sort(
      (a, b) =>
        Number(a.effect.action === 'invoke') - Number(b.effect.action === 'invoke') ||
        a.instances.length - b.instances.length,
    )
    .map(
      ({ effect, instances }) =>
        `- **${effect.action}** ${code(effect.address)} in ${count(instances.length, 'instance')}: ${who(instances)}`,
    );
  return { heading: 'Deletes, replacements and actions', noun: 'such change', items: () => items };
}

function unplanned({ deferred }: Review): Section {
  const names = deferred.map(({ name }) => name);
  const text = `${who(names)} cannot be planned until an upstream is applied. This review covers only creates there. Any other change will be refused after that upstream has been changed, and needs a second review.`;
  return { heading: 'Not previewed', noun: 'line', items: () => (names.length > 0 ? [text] : []) };
}

function problems(outcomes: InstanceOutcome[]): Section {
  const explained = outcomes.flatMap(({ name, outcome, reason, failingChecks = [] }) => {
    const text = reason ?? failingChecks.map(describeCheck).join('\n');
    return text ? { name, outcome, text, title: reason ? outcome : `${outcome}, with failing checks` } : [];
  });
  const items = groupBy(explained, ({ outcome, text }) => `${outcome} ${text}`).map((alike) => {
    const [{ title, text }] = alike;
    return `**${title}:** ${who(alike.map(({ name }) => name))}\n\n${folded('Why', block(text))}`;
  });
  return { heading: 'Problems', noun: 'problem', items: () => items };
}

/** Where most instances of a group agree and a few do not. These must be seen without unfolding anything. */
function oddValues({ values }: Review): Section {
  const odd = values.filter(({ values: [rarest, ...others] }) => (others.at(-1)?.count ?? 0) > (rarest?.count ?? 0));
  const items = odd.map((one) => `- ${code(one.address)}: ${describeValues(one, 6, code)}`);
  return { heading: 'Values that stand out', noun: 'attribute', items: () => items };
}

function warnings({ warnings }: Review): Section {
  const items = warnings.map(
    ({ summary, detail, where, instances }) =>
      `${code(summary)} in ${who(instances)}\n\n${folded('Detail', block([where, detail].filter(Boolean).join('\n\n')))}`,
  );
  return { heading: 'Warnings', noun: 'warning', items: () => items };
}

function differences({ differences }: Review): Section {
  const items = differences.map(
    (one) => `- ${code(describeDifference(one))} in ${count(one.instances.length, 'instance')}: ${who(one.instances)}`,
  );
  return { heading: 'Specs and settings', noun: 'difference', items: () => items };
}

function groups(review: Review): Section {
  const items = (room: number) => {
    // Each has two lists and its instances' names. One must fit even in what is only reserved.
    const share = Math.max((room / review.groups.length - 1200) / 2, RESERVE / 3);
    return review.groups.map((group, index) => renderGroup(review, group, index, share));
  };
  return { heading: 'Changes', noun: 'group', items };
}

function renderGroup(
  { values, omittedValues }: Review,
  { effects, instances }: PlanGroup,
  index: number,
  share: number,
): string {
  const list = (noun: string, lines: string[], omitted = 0) => {
    let room = share;
    const kept = lines.filter((line) => {
      room -= line.length + 1;
      return room > 0;
    });
    const cut = lines.length - kept.length + omitted;
    return [...kept, ...(cut > 0 ? [`- ${count(cut, `more ${noun}`)} cut for length`] : [])].join('\n');
  };
  const does = list(
    'change',
    effects.map((effect) => `- ${code(describeEffect(effect))}`),
  );
  const own = values.filter(({ group }) => group === index);
  const sets = list(
    'attribute',
    own.map((one) => `- ${code(one.address)}: ${describeValues(one, 4, code)}`),
    omittedValues[index],
  );
  const body = [who(instances), does, sets && `Values:\n\n${sets}`].filter(Boolean).join('\n\n');
  return folded(`${count(instances.length, 'instance')}: ${count(effects.length, 'change')} each`, body);
}

function rest({ waves, orphans, passedOver, ...review }: Review): Section {
  const line = (text: string, names: string[]) => (names.length > 0 ? [`- ${text}: ${who(names)}`] : []);
  const items = [
    ...line('Protected, so each will wait for `tempeh approve`', review.protected),
    ...line('No longer in the manifest, and left alone', orphans),
    ...(passedOver > 0 ? [`- Not selected, and so not planned: ${count(passedOver, 'instance')}`] : []),
    ...(waves.length > 1 ? waves.flatMap((names, index) => line(`Wave ${index + 1}`, names)) : []),
  ];
  return { heading: 'Also', noun: 'line', items: () => items };
}

// The text of a chaos run: a line for each trial, and tables at the end.
import { ENGINES, PARTS, RECOVERIES } from './kills.mjs';
import { SCENARIOS } from './scenarios.mjs';

/** @import { Result, Trial } from './types.js' */
/** @typedef {[title: string, key: keyof Trial, values: string[]]} Group */
/** @typedef {keyof typeof LABELS} Kind */

const LABELS = {
  finishedLost: 'Finished, then made twice',
  unnamed: 'Duplicates not named',
  duplicates: 'All duplicates',
  inDoubt: 'Named as in doubt',
  imported: 'Imported',
  importedDestroyed: 'Imported, then destroyed',
  approvals: 'Asked for approval',
  wrong: 'Wrong at the end',
  actionsLost: 'Actions lost',
  actionsUnnamed: 'Repeated actions not named',
  actionsRepeated: 'All repeated actions',
  commands: 'Further commands',
  stuck: 'Stuck',
};
/** @type {Kind[]} */
const TEMPEH_COLUMNS = ['finishedLost', 'unnamed', 'duplicates', 'inDoubt', 'imported', 'approvals', 'wrong', 'stuck'];
/** @type {Kind[]} */
const PLAIN_COLUMNS = ['finishedLost', 'duplicates', 'wrong', 'actionsLost', 'stuck'];
/** @type {Group[]} */
const GROUPS = [
  ['Scenario', 'scenario', Object.keys(SCENARIOS)],
  ['Engine', 'engine', ENGINES],
  ['Recovery', 'recovery', RECOVERIES],
  ['Victim', 'part', PARTS],
];

/** @param {Trial[]} trials @param {'tempeh' | 'plain'} tool */
const resultsOf = (trials, tool) => trials.flatMap((trial) => trial[tool] ?? []);
/** @param {Result[]} results */
const kills = (results) => results.filter(({ landed }) => landed).length;
/** @param {Result[]} results @param {string} kind */
const count = (results, kind) => results.reduce((sum, { findings }) => sum + (findings[kind]?.length ?? 0), 0);
/** @param {Trial[]} trials */
const brokenOf = (trials) => trials.filter(({ broken }) => broken.length > 0);

/** @param {string[]} header @param {(string | number)[][]} rows */
const table = (header, rows) =>
  [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** @param {Trial[]} trials @param {boolean} withPlain */
function totals(trials, withPlain) {
  const paired = trials.filter(({ plain }) => plain?.landed);
  const columns = Object.entries({
    Tempeh: resultsOf(trials, 'tempeh'),
    ...(withPlain && {
      'Tempeh, where plain was killed too': resultsOf(paired, 'tempeh'),
      'Plain engine': resultsOf(paired, 'plain'),
    }),
  });
  /** @param {string} label @param {(results: Result[]) => number} measure */
  const row = (label, measure) => [label, ...columns.map(([, results]) => measure(results))];
  return table(
    ['Totals', ...columns.map(([title]) => title)],
    [
      row('Kills', kills),
      row('Ended before the kill', (results) => results.length - kills(results)),
      ...Object.entries(LABELS).map(([kind, label]) => row(label, (results) => count(results, kind))),
    ],
  );
}

/** @param {Trial[]} trials @param {Group} group @param {'tempeh' | 'plain'} tool @param {Kind[]} kinds */
function grouped(trials, [title, key, values], tool, kinds) {
  const judged = tool === 'tempeh';
  const rows = values.flatMap((value) => {
    const some = trials.filter((trial) => trial[key] === value);
    const results = resultsOf(some, tool);
    const counts = [...(judged ? [brokenOf(some).length] : []), ...kinds.map((kind) => count(results, kind))];
    return results.length > 0 ? [[value, kills(results), ...counts]] : [];
  });
  return table([title, 'Kills', ...(judged ? ['Broke the promise'] : []), ...kinds.map((kind) => LABELS[kind])], rows);
}

/** @param {Trial} trial */
export function lineOf({ seed, scenario, engine, recovery, part, step, delayMs, seconds, tempeh, broken }) {
  const { commands = [], stuck = [] } = tempeh.findings;
  const lastError = stuck.length > 0 ? tempeh.errors.slice(-1).map((error) => error.split('\n')[0]) : [];
  const what = `${scenario}, ${engine}, ${recovery}, ${part} ${delayMs} ms after step ${step}`;
  const verdict = broken.length > 0 ? `BROKEN: ${[...broken, ...lastError].join('; ')}` : 'ok';
  const notes = [`${seconds} s`, ...(tempeh.landed ? [] : ['no kill']), ...commands];
  return `seed ${seed}: ${what} (${notes.join(', ')}): ${verdict}`;
}

/** @param {Trial[]} trials */
export function reportOf(trials) {
  const paired = trials.filter(({ plain }) => plain?.landed);
  const broken = brokenOf(trials).sort((one, other) => one.seed - other.seed);
  const plain = [
    'Plain engine. It recovers only by running again, and sits out the import scenario, having no such flag.',
    ...GROUPS.filter(([, key]) => key !== 'recovery').map((group) => grouped(paired, group, 'plain', PLAIN_COLUMNS)),
  ];
  return [
    totals(trials, paired.length > 0),
    'Tempeh',
    ...GROUPS.map((group) => grouped(trials, group, 'tempeh', TEMPEH_COLUMNS)),
    ...(paired.length > 0 ? plain : []),
    broken.length > 0
      ? `These seeds broke the promise:\n${broken.map(lineOf).join('\n')}`
      : 'No seed broke the promise.',
  ].join('\n\n');
}

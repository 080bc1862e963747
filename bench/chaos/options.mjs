// The command line of the chaos run.
import { parseArgs } from 'node:util';
import { messageOf } from '#dist/model/errors.js';
import { ENGINES, PARTS, RECOVERIES } from './kills.mjs';
import { SCENARIOS } from './scenarios.mjs';

/** @import { Kill } from './types.js' */
/** @typedef {Partial<Record<keyof typeof FILTERS, string>>} Filters */

const FILTERS = { scenario: Object.keys(SCENARIOS), engine: ENGINES, recovery: RECOVERIES, victim: PARTS };
const OPTIONS = /** @type {const} */ ({
  seed: { type: 'string', default: '1' },
  count: { type: 'string', default: '300' },
  lanes: { type: 'string', default: '4' },
  lease: { type: 'string', default: '8' },
  // Every third seed still takes in each scenario, engine and victim, since 3 shares no factor with their turns.
  'plain-every': { type: 'string', default: '3' },
  scenario: { type: 'string' },
  engine: { type: 'string' },
  recovery: { type: 'string' },
  victim: { type: 'string' },
  seeds: { type: 'string' },
  out: { type: 'string' },
  from: { type: 'string' },
  'no-plain': { type: 'boolean' },
  json: { type: 'boolean' },
});

/** @param {string} text @param {string} what */
function wholeNumber(text, what) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new Error(`${what} must be a whole number from 1.`);
  return Number(text);
}

/** @param {keyof typeof FILTERS} name @param {Filters} values */
function choices(name, values) {
  /** @type {string[]} */
  const known = FILTERS[name];
  const chosen = values[name]?.split(',') ?? known;
  if (chosen.every((one) => known.includes(one))) return chosen;
  throw new Error(`--${name} must be one or more of ${known.join(', ')}, with commas between.`);
}

/**
 * A filter skips seeds and never changes what one means, so a seed that it finds can be run again without it.
 * @param {Filters} values @returns {(kill: Kill) => boolean}
 */
function filterOf(values) {
  const [scenarios, engines] = [choices('scenario', values), choices('engine', values)];
  const [recoveries, parts] = [choices('recovery', values), choices('victim', values)];
  const chosen = Object.entries(SCENARIOS).filter(([name]) => scenarios.includes(name));
  if (!chosen.some(([, { onlyEngine }]) => !onlyEngine || engines.includes(onlyEngine)))
    throw new Error(`--scenario ${values.scenario} does not run on --engine ${values.engine}.`);
  return ({ scenario, engine, recovery, part }) =>
    scenarios.includes(scenario) && engines.includes(engine) && recoveries.includes(recovery) && parts.includes(part);
}

/** Exits with a message if they make no sense. `selects` says whether a kill or a trial passes the filters. */
export function readOptions() {
  try {
    const { values } = parseArgs({ options: OPTIONS });
    const numbers = {
      seed: wholeNumber(values.seed, '--seed'),
      count: wholeNumber(values.count, '--count'),
      lanes: wholeNumber(values.lanes, '--lanes'),
      lease: wholeNumber(values.lease, '--lease'),
      plainEvery: wholeNumber(values['plain-every'], '--plain-every'),
    };
    // A seed names its instance, so it can run only once.
    const seeds = values.seeds?.split(',').map((seed) => wholeNumber(seed, 'Each of --seeds'));
    const filter = Object.keys(FILTERS).find((name) => name in values);
    if (seeds && filter) throw new Error(`--seeds runs just the seeds given, so it takes no --${filter}.`);
    return { ...values, ...numbers, seeds: seeds && [...new Set(seeds)], selects: filterOf(values) };
  } catch (error) {
    const names = Object.keys(OPTIONS).map((name) => `--${name}`);
    console.error(`${messageOf(error)}\nThe options are ${names.join(', ')}.`);
    return process.exit(1);
  }
}

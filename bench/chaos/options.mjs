// The command line of the chaos run.
import { parseArgs } from 'node:util';
import { ENGINES, PARTS, RECOVERIES } from './kills.mjs';
import { SCENARIOS } from './scenarios.mjs';

/** Every third seed still takes in each scenario, engine and victim, since 3 shares no factor with their turns. */
const NUMBERS = { seed: '1', count: '300', lanes: '4', lease: '8', 'plain-every': '3' };
const FILTERS = { scenario: Object.keys(SCENARIOS), engine: ENGINES, recovery: RECOVERIES, victim: PARTS };
const OPTIONS = {
  ...Object.fromEntries(Object.entries(NUMBERS).map(([name, value]) => [name, { type: 'string', default: value }])),
  ...Object.fromEntries(Object.keys(FILTERS).map((name) => [name, { type: 'string' }])),
  seeds: { type: 'string' },
  out: { type: 'string' },
  from: { type: 'string' },
  'no-plain': { type: 'boolean' },
  json: { type: 'boolean' },
};

function wholeNumber(text, what) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new Error(`${what} must be a whole number from 1.`);
  return Number(text);
}

function choices(name, text) {
  const chosen = text?.split(',') ?? FILTERS[name];
  if (chosen.every((one) => FILTERS[name].includes(one))) return chosen;
  throw new Error(`--${name} must be one or more of ${FILTERS[name].join(', ')}, with commas between.`);
}

/** A filter skips seeds and never changes what one means, so a seed that it finds can be run again without it. */
function filterOf(values) {
  const [scenarios, engines, recoveries, parts] = Object.keys(FILTERS).map((name) => choices(name, values[name]));
  if (!scenarios.some((name) => engines.includes(SCENARIOS[name].onlyEngine ?? engines[0])))
    throw new Error(`--scenario ${values.scenario} does not run on --engine ${values.engine}.`);
  return ({ scenario, engine, recovery, part }) =>
    scenarios.includes(scenario) && engines.includes(engine) && recoveries.includes(recovery) && parts.includes(part);
}

/** Exits with a message if they make no sense. `selects` says whether a kill or a trial passes the filters. */
export function readOptions() {
  try {
    const { values } = parseArgs({ options: OPTIONS });
    for (const name of Object.keys(NUMBERS)) values[name] = wholeNumber(values[name], `--${name}`);
    // A seed names its instance, so it can run only once.
    const seeds = values.seeds?.split(',').map((seed) => wholeNumber(seed, 'Each of --seeds'));
    const filter = Object.keys(FILTERS).find((name) => name in values);
    if (seeds && filter) throw new Error(`--seeds runs just the seeds given, so it takes no --${filter}.`);
    return { ...values, seeds: seeds && [...new Set(seeds)], selects: filterOf(values) };
  } catch (error) {
    const names = Object.keys(OPTIONS).map((name) => `--${name}`);
    console.error(`${error.message}\nThe options are ${names.join(', ')}.`);
    return process.exit(1);
  }
}

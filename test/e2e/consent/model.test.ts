// Sends a seeded mix of requests, cancels and settings to one instance. After each step, the changes that the engine
// really made must be exactly those that had consent when they began.
//
//   TEMPEH_MODEL_SEEDS=7,8,9                    other seeds
//   TEMPEH_MODEL_WITHOUT=expiry,cancel-queued   leaves out cases that are listed in model.ts, to look past a known fault

import { inspect } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { scratch } from '../../support/tools.js';
import { startWorld, type World } from '../../support/world.js';
import { CASES, type Model, type Step } from './model.js';
import { Driver, holdingPolicy } from './model-driver.js';
import { FIRST_VALUES, stepsOf } from './model-steps.js';

/** Between them they try every case. A change to how steps are drawn calls for new ones. */
const SEEDS = [2679, 3505, 549, 2244, 2170];
const seeds = process.env.TEMPEH_MODEL_SEEDS?.split(',').map(Number) ?? SEEDS;
const without = process.env.TEMPEH_MODEL_WITHOUT?.split(',') ?? [];

const gates = scratch();
let world: World;
beforeAll(async () => {
  expect(
    seeds.filter((seed) => !Number.isInteger(seed)),
    'seeds that are not integers',
  ).toEqual([]);
  expect(CASES, 'the cases that can be left out').toEqual(expect.arrayContaining(without));
  world = await startWorld({ worker: false });
  // A held plan keeps its slot, so each seed needs one.
  const slots = ['--concurrency', String(seeds.length)];
  await world.startWorker({ TEMPEH_POLICY_COMMAND: holdingPolicy(gates), TEMPEH_POLICY_TIMEOUT: '5m' }, slots);
});

test('the default seeds try every case of the model', () => {
  const tried = SEEDS.flatMap((seed) => stepsOf(seed).flatMap(({ expected }) => expected.cases));
  expect(CASES.filter((name) => !tried.includes(name))).toEqual([]);
});

test.concurrent.each(seeds)('a change is made if and only if its consent still stands, with seed %i', async (seed) => {
  const driver = new Driver(world, gates, `seed-${seed}`);
  const taken: string[] = [];
  try {
    await driver.create(FIRST_VALUES);
    for (const { step, expected } of stepsOf(seed, without)) {
      taken.push(`${taken.length + 1}. ${describeStep(step, expected)}`);
      await driver.take(step, expected);
    }
    await driver.expectNoLateChange();
  } catch (error) {
    const steps = taken.join('\n');
    throw new Error(`TEMPEH_MODEL_SEEDS=${seed} failed. Its steps, and what should follow:\n${steps}`, {
      cause: error,
    });
  } finally {
    driver.stopHolding();
  }
});

function describeStep({ do: verb, ...rest }: Step, { ended, changes, queue, cases }: Model): string {
  const given = Object.values(JSON.parse(JSON.stringify(rest))).map((value) =>
    inspect(value, { breakLength: Infinity, compact: true }),
  );
  const effects = [
    ...Object.entries(ended).map(([id, outcome]) => `${id} ${outcome}`),
    ...changes,
    ...queue.slice(0, 1).map(({ id }) => `${id} is held`),
    ...cases.map((name) => `[${name}]`),
  ];
  return `${[verb, ...given].join(' ')} -> ${effects.join(', ') || 'no change'}`;
}

import { expect, test } from 'vitest';
import { stepsOfWave } from '../../../src/model/fleet/summary.js';

test('an instance with nothing to change goes with the first wave that needs it, or else the last', () => {
  const needs = { root: [], base: ['root'], idle: [], a: [], b: ['base'], c: ['base'], tail: ['a'] };
  const steps = Object.entries(needs).map(([name, needs]) => ({ name, needs }));
  const namesOf = (waves: string[][], wave: number) => stepsOfWave({ steps }, { waves }, wave).map(({ name }) => name);
  expect([0, 1, 2].map((wave) => namesOf([['a'], ['b'], ['c']], wave))).toEqual([
    ['a'],
    ['root', 'base', 'b'],
    ['idle', 'c', 'tail'],
  ]);
  expect(namesOf([], 0)).toEqual(Object.keys(needs));
});

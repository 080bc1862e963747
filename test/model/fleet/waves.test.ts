import { expect, it } from 'vitest';
import { cutWaves, parseWaves } from '../../../src/model/fleet/waves.js';

const sizes = (count: number, waves: string) =>
  cutWaves(Array(count).fill(0), parseWaves(waves)).map((wave) => wave.length);

it.each([
  [50, '1,10%,100%', [1, 4, 45]],
  [3, '1, 10%, 100%', [1, 2]],
  [100, '7%', [7, 93]],
  [2, '5', [2]],
  [0, '1', []],
])('cuts %i instances by %s into %j', (count, waves, expected) => {
  expect(sizes(count, waves)).toEqual(expected);
});

it.each(['', '0', '1,,2', '101%', '5,2', '1.5', '-1', 'all'])('refuses the waves "%s"', (waves) => {
  expect(() => parseWaves(waves)).toThrow('is not a list of waves');
});

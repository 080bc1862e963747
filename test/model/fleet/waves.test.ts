import { expect, it } from 'vitest';
import type { Change } from '../../../src/model/changes.js';
import { effectsOf, groupPlans } from '../../../src/model/fleet/groups.js';
import { inOrder } from '../../../src/model/fleet/order.js';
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

it('groups plans by action, address and attribute, whatever their values', () => {
  const plan = (path: string, after: string) => {
    const change: Change = { address: 'a.b', action: 'update', reason: null, attributes: [{ path, after }] };
    return { effects: effectsOf({ changed: true, changes: [change], outputs: [] }) };
  };
  const plans = { odd: plan('acl', '1'), one: plan('tags.x', '1'), two: plan('tags.y', '2'), none: { effects: [] } };
  expect(groupPlans(Object.entries(plans)).map(({ instances }) => instances)).toEqual([['one', 'two'], ['odd']]);
});

it('orders a chain as long as a large fleet', () => {
  const chain = Array.from({ length: 20_000 }, (_, index) => ({ name: `n${index}`, needs: [`n${index + 1}`] }));
  expect(inOrder(chain).ordered.map(({ name }) => name)).toEqual(chain.map(({ name }) => name).reverse());
});

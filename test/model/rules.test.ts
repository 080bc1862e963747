import { expect, test } from 'vitest';
import type { HealHistory } from '../../src/model/record.js';
import { paceHealing } from '../../src/model/rules.js';

test('drift that keeps returning is healed ever more rarely, until it has stayed away', () => {
  let history: HealHistory | undefined;
  const check = (drift?: string) => {
    const paced = paceHealing(history, drift);
    history = paced.history;
    return paced.heal;
  };
  const healedAt = Array.from({ length: 270 }, (_, index) => index).filter(() => check('a'));
  expect(healedAt).toEqual([0, 1, 4, 9, 18, 35, 68, 133, 198, 263]);
  for (let clean = 0; clean < 10; clean++) check();
  expect([check('a'), check('a'), check('a'), check('b')]).toEqual([true, true, false, true]);
});

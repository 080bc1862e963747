import { expect, test } from 'vitest';
import { coveringExemptions, exemptionsOf, isGuarded } from '../../src/model/protection.js';

const EXEMPT = ['null_resource.archive', 'module.build', 'x.unused'];
const covering = (...changes: [string, string, string?][]) =>
  coveringExemptions(
    changes.map(([action, address, previousAddress]) => ({ action, address, previousAddress })),
    EXEMPT,
  );

test('exemptions cover a plan only if they cover each of its deletes and replacements', () => {
  expect(covering(['replace', 'null_resource.archive[0]'], ['delete', 'module.build.x.y'], ['update', 'x.db'])).toEqual(
    EXEMPT.slice(0, 2),
  );
  expect(covering(['replace', 'null_resource.archive'], ['replace', 'x.db'])).toBeUndefined();
  expect(covering(['replace', 'null_resource.archive2'])).toBeUndefined();
  expect(covering(['replace', 'null_resource.archive', 'null_resource.kept'])).toBeUndefined();
  expect(covering(['invoke', 'module.build.action.a.b'])).toBeUndefined();
});

test('a plan cannot exempt itself, and an exemption that is lifted meanwhile no longer counts', () => {
  const plan = { counts: { replace: 1 }, exemptedBy: ['x.a'] };
  const on = { labels: {}, protect: true };
  expect(exemptionsOf(on, { protectExcept: ['x.a'] })).toEqual([]);
  expect(exemptionsOf({ labels: {} }, { protect: true, protectExcept: ['x.a'] })).toEqual(['x.a']);
  expect(isGuarded({ ...on, protectExcept: ['x.a'] }, plan)).toBe(false);
  expect(isGuarded(on, plan)).toBe(true);
  expect(isGuarded({ ...on, protectExcept: ['x.a'] }, { ...plan, settings: { protectExcept: null } })).toBe(true);
  expect(isGuarded({ ...on, protectExcept: ['x.a'] }, { ...plan, destroy: true })).toBe(true);
});

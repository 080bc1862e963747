import { expect, it } from 'vitest';
import type { Change } from '../../../src/model/changes.js';
import { effectsOf, groupPlans } from '../../../src/model/fleet/groups.js';

it('groups plans by action, address and attribute, whatever their values', () => {
  const plan = (path: string, after: string) => {
    const change: Change = { address: 'a.b', action: 'update', reason: null, attributes: [{ path, after }] };
    return { effects: effectsOf({ changed: true, changes: [change], outputs: [] }) };
  };
  const plans = { odd: plan('acl', '1'), one: plan('tags.x', '1'), two: plan('tags.y', '2'), none: { effects: [] } };
  expect(groupPlans(Object.entries(plans)).map(({ instances }) => instances)).toEqual([['one', 'two'], ['odd']]);
});

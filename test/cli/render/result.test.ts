import { expect, test } from 'vitest';
import { renderApplied, renderRefreshed } from '../../../src/cli/render/result.js';
import type { ApplyResult, Drift, Plan } from '../../../src/index.js';

const OUTCOME = { operationId: 'op', changed: true, stateVersion: 2, partial: false };

function applied(changed: boolean, partial: boolean): ApplyResult {
  const changes: Plan['changes'] = changed ? [{ address: 'a.b', action: 'create', reason: null, attributes: [] }] : [];
  const plan = {
    planId: null,
    changed,
    changes,
    outputs: [],
    actions: [],
    destroy: false,
    partial,
    notes: [],
    text: '',
  };
  return { ...OUTCOME, partial, plan, outputs: {} };
}

test.each([
  [true, false, 'Applied acme: 1 created. State version 2.'],
  [true, true, 'Applied the targets of acme: 1 created. State version 2.'],
  [false, false, 'acme is up to date. State version 2.'],
  [false, true, 'The targets of acme are up to date. State version 2.'],
])('an apply says what it covered (changed: %s, targeted: %s)', async (changed, partial, text) => {
  expect((await renderApplied('acme', applied(changed, partial), {})).trim()).toBe(text);
});

test('a refresh says how to undo drift, if it found any', async () => {
  const refreshed = (drift: Drift[]) => renderRefreshed('acme', { ...OUTCOME, drift, outputsChanged: [] });
  expect(await refreshed([])).toBe('acme has not drifted. Saved state version 2.');
  expect((await refreshed([{ address: 'a.b', kind: 'vanished', attributes: [] }])).split('\n')).toEqual([
    '  - a.b has vanished',
    '',
    'acme has drifted. Saved state version 2.',
    'To undo the drift: tempeh apply acme',
  ]);
});

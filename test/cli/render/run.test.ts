import { expect, test } from 'vitest';
import { renderReport, renderRunStatus } from '../../../src/cli/render/run.js';
import { outcomeOf, reportOf, reviewOf } from './runs.js';

test('a run with nothing to change ends in one line, which calls it a run', () => {
  const report = reportOf({ review: reviewOf({ unchanged: ['a'] }), instances: [outcomeOf('a', 'unchanged')] });
  expect(renderReport(report)).toBe('The `up` run r1 succeeded. Instances: 1 unchanged.');
});

test('an instance is listed if its outcome is not the one that the review gave', () => {
  const instances = [outcomeOf('a', 'unchanged'), outcomeOf('b', 'applied'), outcomeOf('c', 'unchanged')];
  expect(renderReport(reportOf({ review: reviewOf({ unchanged: ['a', 'b'] }), instances }))).toMatch(
    /^NAME +OUTCOME\nb +applied\nc +unchanged\n\n.*1 applied, 2 unchanged\.$/,
  );
});

test('a failed apply is explained in full, and a failed plan is left to the review', () => {
  const unplanned = outcomeOf('a', 'failed', 'No plan.');
  const instances = [outcomeOf('c', 'not-run'), unplanned, outcomeOf('b', 'failed', 'No apply.\nDetail.')];
  const report = reportOf({
    kind: 'rollout',
    status: 'stopped',
    review: reviewOf({ problems: [unplanned] }),
    instances,
  });
  expect(renderReport(report).split('\n')).toEqual([
    'NAME  OUTCOME',
    'c     not-run',
    'a     failed',
    'b     failed',
    '',
    'b: failed',
    '    No apply.',
    '    Detail.',
    '',
    'The `rollout` run r1 stopped, with more failures than --max-failures allows. Instances: 2 failed, 1 not run.',
    'Deal with the causes above, then run the command again: it skips what is done.',
  ]);
});

test('a run that ended before its review gives every reason, and its own', () => {
  const instances = [outcomeOf('a', 'failed', 'No plan.')];
  expect(renderReport(reportOf({ status: 'incomplete', review: null, instances, reason: 'No key.' }))).toMatch(
    /a: failed\n +No plan\..*is incomplete.*\nNo key\.\n/s,
  );
});

test("a run's status tells what was planned from what has happened", () => {
  const report = reportOf({ review: reviewOf({ unchanged: ['a'] }), instances: [outcomeOf('a', 'applied')] });
  expect(renderRunStatus(report)).toMatch(/^As it was planned:\n\n.*is unchanged.\n\nAs it stands:\n\n.*a +applied/s);
});

test('a dry run counts its instances, and lists none', () => {
  const instances = [outcomeOf('a', 'planned'), outcomeOf('b', 'deferred')];
  expect(renderReport(reportOf({ status: 'planned', instances }))).toBe(
    'The `up` run r1 only planned, and changed nothing. Instances: 1 with changes, 1 not planned yet.',
  );
});

test('a declined run says that nothing was applied, unless an earlier approval applied something', () => {
  const declined = (first: 'not-run' | 'applied') =>
    renderReport(reportOf({ status: 'cancelled', instances: [outcomeOf('a', first), outcomeOf('b', 'not-run')] }), {
      declined: true,
    });
  expect(declined('not-run')).toBe('The `up` run r1 was not approved. Nothing was applied.');
  expect(declined('applied')).toContain('was cancelled. Instances: 1 applied, 1 not run.');
});

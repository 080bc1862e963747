import { afterEach, expect, test, vi } from 'vitest';
import { RunLines } from '../../../src/cli/render/run-progress.js';
import type { RunEvent } from '../../../src/service/fleet/types.js';
import { outcomeOf, reviewOf } from './runs.js';

afterEach(() => vi.useRealTimers());

const unplanned = outcomeOf('bad', 'failed', 'No plan.');
const EVENTS: RunEvent[] = [
  { type: 'started', id: 'r1' },
  { type: 'planned', name: 'same' },
  { type: 'review', review: reviewOf({ unchanged: ['same', 'moved'], problems: [unplanned] }) },
  { type: 'wave', wave: 1, waves: 1 },
  ...[
    unplanned,
    outcomeOf('same', 'unchanged'),
    outcomeOf('moved', 'applied'),
    outcomeOf('b', 'failed', 'No apply.'),
  ].map((outcome): RunEvent => ({ type: 'outcome', ...outcome })),
];

function said(reasons: boolean): string[] {
  const progress = new RunLines({ reasons });
  return EVENTS.flatMap((event) => progress.describe(event) ?? []);
}

test('progress repeats nothing of the review, and leaves reasons to the report', () => {
  expect(said(false)).toEqual(['Run id: r1', '\nmoved: applied', 'b: failed']);
});

test('progress gives a reason itself where no report in text follows', () => {
  expect(said(true).at(-1)).toBe('b: failed\n    No apply.');
});

test('planning is counted after ten seconds of silence', () => {
  vi.useFakeTimers();
  const progress = new RunLines({ reasons: false });
  const lines = [...'abcd'].map((name) => {
    vi.advanceTimersByTime(6000);
    return progress.describe({ type: 'planned', name });
  });
  expect(lines).toEqual([undefined, 'Planned 2 instances so far.', undefined, 'Planned 4 instances so far.']);
});

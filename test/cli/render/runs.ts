import type { InstanceOutcome, Review, RunReport } from '../../../src/service/fleet/types.js';

export const reviewOf = (parts: Partial<Review> = {}): Review => ({
  groups: [],
  values: [],
  omittedValues: [],
  differences: [],
  warnings: [],
  waves: [],
  unchanged: [],
  restated: [],
  deferred: [],
  protected: [],
  problems: [],
  orphans: [],
  passedOver: 0,
  ...parts,
});

export const outcomeOf = (
  name: string,
  outcome: InstanceOutcome['outcome'],
  reason: string | null = null,
): InstanceOutcome => ({ name, outcome, reason, operationId: null });

export const reportOf = (parts: Partial<RunReport>): RunReport => ({
  id: 'r1',
  kind: 'up',
  status: 'succeeded',
  ok: true,
  by: 'ada',
  at: '2026-03-02T09:14:07.512Z',
  review: reviewOf(),
  instances: [],
  ...parts,
});

import { describeCheck, type FailingCheck } from '../changes.js';
import type { StepResult } from './run.js';

/** Makes an instance `unhealthy` if a check fails that did not fail before. `when` ends the reason's first sentence. */
export function judgeHealth(
  applied: StepResult,
  failing: FailingCheck[],
  failedBefore: string[],
  when: string,
): StepResult {
  const fresh = failing.filter(({ address }) => !failedBefore.includes(address));
  if (fresh.length === 0) return applied;
  const reason = `${fresh.length === 1 ? 'A check fails' : `${fresh.length} checks fail`} ${when}.\n${fresh.map(describeCheck).join('\n')}`;
  return { outcome: 'unhealthy', reason, operationId: applied.operationId, failingChecks: failing };
}

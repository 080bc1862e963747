import { judgeHealth } from '../../model/fleet/health.js';
import type { StepResult } from '../../model/fleet/run.js';
import type { SavedPlan } from '../../model/pinned-spec.js';
import type { InstanceRecord } from '../../model/record.js';
import { failingChecksOf } from '../../service/reading.js';
import { readChecks } from '../../store/checks.js';
import { type Driver, failed } from './driver.js';

/**
 * The checks that fail before a change. What the record says may be weeks old, so the stored spec is previewed, which
 * saves nothing. A check that the preview leaves undecided counts as sound, so that no new failure is missed.
 */
export async function failingNow(driver: Driver, record: InstanceRecord | undefined): Promise<string[]> {
  if (record?.life !== 'live') return [];
  const { store } = driver.session;
  const { plan } = await driver.operate(record.name, 'baseline', { kind: 'plan', preview: true });
  const found = plan && (await store.getJsonBlob<SavedPlan>(plan.blob)).failingChecks;
  return (found ?? (await failingChecksOf(store, record))).map(({ address }) => address);
}

/** Refreshes an instance that has baked, which runs its check blocks again. One that cannot be checked is not healthy. */
export async function recheck(driver: Driver, name: string, failedBefore: string[]): Promise<StepResult | undefined> {
  const result = await driver.operate(name, 'baked', { kind: 'refresh' });
  if (result.error?.code === 'cancelled' && (await driver.folder.isOver())) return undefined;
  if (result.error) {
    return {
      ...failed(result),
      outcome: 'unhealthy',
      reason: `It could not be checked after its bake. ${result.error.message}`,
    };
  }
  const failing = await readChecks(driver.session.store, result.failingChecks);
  const judged = judgeHealth({ outcome: 'applied', operationId: result.id }, failing, failedBefore, 'after its bake');
  return judged.outcome === 'unhealthy' ? judged : undefined;
}

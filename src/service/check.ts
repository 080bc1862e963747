import type { AuditEnding } from '../model/audit.js';
import { invalid, TempehError } from '../model/errors.js';
import { TASK_QUEUE } from '../model/names.js';
import type { QuickCheckStart } from '../model/protocol.js';
import { inBatches } from '../model/quick-check.js';
import { reasonOf } from '../model/reasons.js';
import type { InstanceRecord } from '../model/record.js';
import { countOutcomes, failed, findingOf, reasonToSkip, SWEEP_PAGE, skipped } from '../model/sweep.js';
import { each } from '../store/each.js';
import { audited } from './audit/record.js';
import { runOperation } from './operations.js';
import { quickCandidates } from './quick-candidates.js';
import { requireLive, requireRecord } from './select.js';
import type { Session } from './session.js';
import type { CheckedInstance, CheckQuery } from './types.js';

/** Enough to keep several workers busy. Their own capacity is what bounds the load, which a command's own worker lacks. */
const LANES = { standing: 16, own: 4 };
const QUICK_TIMEOUT_MS = 10 * 60_000;

/** Runs now what a schedule would. One that fails is in the result, and does not stop the others. */
export function check(session: Session, { name, labels = {}, full }: CheckQuery): Promise<CheckedInstance[]> {
  const selector = Object.entries(labels).map((label) => `label ${label.join('=')}`);
  if ((name === undefined) === (selector.length === 0)) throw invalid('Give check either a name or --label.');
  const checkAll = async (sweep: string) => {
    const records =
      name === undefined ? await requireLive(session, labels) : [await requireRecord(session.store, name)];
    await session.link.temporal();
    return session.worker.during(async (host) => {
      const clean = new Set(
        full
          ? []
          : await checkQuickly(
              session,
              sweep,
              records.map(({ name }) => name),
              host,
            ),
      );
      const checkOne = async (record: InstanceRecord): Promise<CheckedInstance> =>
        clean.has(record.name)
          ? { name: record.name, outcome: 'clean', quick: true }
          : { name: record.name, ...(await checkFully(session, record)), quick: false };
      return each(records, checkOne, LANES.standing);
    });
  };
  // A check that saves or heals something has an entry of its own.
  return audited(session, { action: 'check', instance: name, detail: selector.join(', ') }, checkAll, endingOf);
}

function endingOf(checked: CheckedInstance[]): AuditEnding {
  const outcomes = new Set(checked.map(({ outcome }) => outcome));
  const result = outcomes.has('failed') ? 'failed' : [...outcomes].join() === 'skipped' ? 'skipped' : 'succeeded';
  return { outcome: 'accepted', result, message: countOutcomes(checked) };
}

async function checkFully(session: Session, record: InstanceRecord): Promise<Omit<CheckedInstance, 'name' | 'quick'>> {
  const reason = reasonToSkip(record);
  if (reason) return skipped(reason);
  try {
    const result = await runOperation(session, record.name, record, { kind: 'check' });
    return { ...findingOf(result), ...(result.failingChecks && { failingChecks: result.failingChecks.first }) };
  } catch (error) {
    if (!(error instanceof TempehError)) throw error;
    if (reasonOf(error) === 'no-pool-worker') return skipped(error.message);
    const [first = '', ...more] = error.message.split('\n');
    return failed(more.length > 0 ? `${first} See \`tempeh logs ${record.name}\`.` : first);
  }
}

/** Returns those that are clean. A workflow takes a page of them, so that no history grows with the fleet. */
async function checkQuickly(session: Session, sweep: string, names: string[], host: string | undefined) {
  const candidates = await quickCandidates(session, names, host);
  const lanes = host ? LANES.own : LANES.standing;
  const clean: string[] = [];
  for (let first = 0; first < candidates.length; first += SWEEP_PAGE) {
    const batches = inBatches(candidates.slice(first, first + SWEEP_PAGE), lanes);
    const start: QuickCheckStart = { sweep, batches, lanes, timeoutMs: QUICK_TIMEOUT_MS, host };
    const options = { workflowId: `tempeh-check/${sweep}.${first}`, taskQueue: TASK_QUEUE, args: [start] };
    const found = await (await session.link.temporal()).execute<string[]>('quickCheck', options);
    if (!found) break;
    clean.push(...found);
  }
  return clean;
}

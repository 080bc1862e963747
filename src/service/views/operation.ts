import { verbsOf } from '../../model/changes.js';
import { unlessDamaged } from '../../model/errors.js';
import { readResult } from '../../store/operations.js';
import { readRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { readPlan } from '../reading.js';
import { errorOf } from '../results.js';
import type { OpenLog, OpenLogs } from './open-logs.js';
import type { OperationView, Range, ResourceProgress } from './types.js';
import { tallyBy, windowOf } from './window.js';

/** What most needs watching comes first. */
const ORDER: ResourceProgress['phase'][] = ['failed', 'cut-off', 'started', 'waiting', 'not-run', 'done'];

/** Where an operation stands, resource by resource. */
export async function viewOperation(
  store: Store,
  logs: OpenLogs,
  { name, id }: { name: string; id: string },
  range: Range,
): Promise<OperationView> {
  // In this order, so that an operation which ends meanwhile is seen as running or as ended, and with all of its log.
  const record = await unlessDamaged(readRecord(store, name));
  const result = await readResult(store, name, id);
  const log = await logs.read(name, id);
  const running = record?.running?.id === id ? record.running : undefined;
  const ref = result?.plan ?? running?.supervised?.plan;
  const applies = running?.supervised || log.milestones.size > 0;
  const plan = ref && applies ? await unlessDamaged(readPlan(store, ref.blob)) : undefined;
  // A move, an import and a forget change only the state, and the engine tells nothing of them.
  const planned = plan ? verbsOf(plan).filter(({ action }) => !['move', 'import', 'forget'].includes(action)) : [];
  const [kind, code] = [result?.kind ?? running?.kind ?? null, result?.error?.code];
  const resources = progressOf(log, planned, result?.outcome);
  return {
    ...windowOf(resources, range),
    kind: kind === 'approve' && ref?.destroy ? 'destroy' : kind,
    by: result?.asked?.by ?? running?.by ?? null,
    state:
      code === 'cancelled' || code === 'interrupted' ? code : (result?.outcome ?? (running ? 'running' : 'unseen')),
    waitingFor: running?.waitingFor ?? null,
    message: result?.error ? (await errorOf(store, result.error)).message : (result?.reason ?? null),
    planId: ref?.id ?? null,
    stateVersion: result?.changed ? (result.stateVersion ?? null) : null,
    drifted: result?.drift?.count ?? 0,
    phases: tallyBy(resources, ({ phase }) => phase),
  };
}

function progressOf(log: OpenLog, planned: ReturnType<typeof verbsOf>, outcome: string | undefined) {
  const byAddress = new Map<string, ResourceProgress>();
  // Masked keys can keep a planned address from meeting its milestone, so after a success none is left waiting.
  for (const { address, action } of planned)
    byAddress.set(address, {
      address,
      action,
      phase: outcome === 'succeeded' ? 'done' : outcome ? 'not-run' : 'waiting',
      seconds: null,
    });
  for (const [address, byAction] of log.milestones) {
    const halves = [...byAction.values()];
    const action = byAddress.get(address)?.action ?? halves[0]?.action ?? '';
    const isHalfDone = action === 'replace' && halves.length < 2 && outcome !== 'succeeded';
    const phase = halves.find((half) => half.phase !== 'done')?.phase ?? (isHalfDone ? 'started' : 'done');
    byAddress.set(address, {
      ...{ address, action, phase: phase === 'started' && outcome ? 'cut-off' : phase },
      seconds: phase === 'started' ? null : halves.reduce((sum, { seconds }) => sum + seconds, 0),
    });
  }
  return [...byAddress.values()].sort((a, b) => ORDER.indexOf(a.phase) - ORDER.indexOf(b.phase));
}

import { unlessDamaged } from '../model/errors.js';
import { runWorkflowId } from '../model/fleet/run.js';
import { isName, workflowIdOf } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { abandonIfLost } from '../service/fleet/watch.js';
import type { Session } from '../service/session.js';
import { readRecord } from '../store/records.js';
import { RunFolder } from '../store/run-folder.js';
import type { Log } from './runtime.js';

/** Each look goes this far back before the last, since Temporal's index lags and its clock is another. */
const OVERLAP_MS = 10 * 60_000;

/** Whether an instance's workflow must run with nobody asking. Any other starts from its record when it is next used. */
export const needsWorkflow = ({ running, settings }: InstanceRecord): boolean => Boolean(running || settings.expiry);

/** Finds the workflows that were terminated or cancelled in Temporal, and reads the store for those alone. */
export class ClosedWorkflows {
  #lookedAt = Date.now();
  /** The runs that the last look listed, all of which have been dealt with. */
  #seen = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly log: Log,
  ) {}

  async takeUp(): Promise<void> {
    const temporal = await this.session.link.temporal();
    const now = Date.now();
    const query =
      "WorkflowType IN ('moduleLifecycle', 'rollout') AND ExecutionStatus IN ('Terminated', 'Canceled', 'TimedOut') " +
      `AND CloseTime > '${new Date(this.#lookedAt - OVERLAP_MS).toISOString()}'`;
    const closed = await temporal.call(async () => {
      const found = new Map<string, string>();
      for await (const { runId, workflowId } of temporal.client.workflow.list({ query })) found.set(runId, workflowId);
      return found;
    });
    for (const [runId, workflowId] of closed) {
      if (this.#seen.has(runId) || !(await unlessDamaged(this.#restart(workflowId)))) continue;
      this.log('warn', 'A workflow was ended in Temporal, and is taken up again', { workflow: workflowId });
    }
    [this.#lookedAt, this.#seen] = [now, new Set(closed.keys())];
  }

  async #restart(workflowId: string): Promise<boolean> {
    const { session } = this;
    const name = workflowId.slice(workflowId.indexOf('/') + 1);
    if (!isName(name)) return false;
    if (workflowId === runWorkflowId(name)) {
      const folder = new RunFolder(session.store, name);
      return !(await folder.result()) && !(await abandonIfLost(session, folder));
    }
    const record = workflowId === workflowIdOf(name) ? await readRecord(session.store, name) : undefined;
    if (!record || !needsWorkflow(record)) return false;
    await (await session.link.temporal()).resume(name);
    return true;
  }
}

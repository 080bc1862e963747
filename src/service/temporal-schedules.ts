import { createHash } from 'node:crypto';
import {
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  ScheduleNotFoundError,
  ScheduleOverlapPolicy,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { TASK_QUEUE } from '../model/names.js';
import type { ScheduleSpec, StoredSchedule } from '../model/schedule.js';
import { readSchedule } from '../store/schedules.js';
import type { Store } from '../store/store.js';
import type { Temporal } from './temporal.js';

/** How late a sweep that Temporal missed may still start. Its own default is a year; its least is 10 seconds. */
const CATCH_UP_MS = { least: 10_000, most: 600_000 };

const scheduleIdOf = (id: string) => `tempeh/${id}`;
const handleOf = ({ client }: Temporal, id: string) => client.schedule.getHandle(scheduleIdOf(id));

export function describeSchedule(temporal: Temporal, id: string): Promise<ScheduleDescription | undefined> {
  return temporal.call(() => handleOf(temporal, id).describe().catch(unless(ScheduleNotFoundError)));
}

/** Makes Temporal's Schedule agree with the store. Anyone may call it at any time; a pause set in Temporal stays. */
export async function syncSchedule(temporal: Temporal, store: Store, id: string): Promise<void> {
  let done: number | undefined;
  // Whoever wrote a revision meanwhile may have reached Temporal first, and been overwritten.
  for (let stored = await readSchedule(store, id); stored && stored.revision !== done; ) {
    const present = await describeSchedule(temporal, id);
    if (stored.spec) await put(temporal, stored, stored.spec, present);
    else if (present) await drop(temporal, id, present);
    done = stored.revision;
    stored = await readSchedule(store, id);
  }
}

async function put(
  temporal: Temporal,
  { id, revision }: StoredSchedule,
  { when }: ScheduleSpec,
  present: ScheduleDescription | undefined,
): Promise<void> {
  if ((present?.action.args?.[0] as { revision?: number } | undefined)?.revision === revision) return;
  const periodic = 'everyMs' in when;
  const options = {
    spec: periodic
      ? { intervals: [{ every: when.everyMs, offset: offsetOf(id, when.everyMs) }] }
      : { cronExpressions: [when.cron], timezone: when.timeZone },
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'scheduledRefresh',
      workflowId: `tempeh-sweep/${id}`,
      taskQueue: TASK_QUEUE,
      args: [{ schedule: id, revision }],
    },
    policies: {
      overlap: ScheduleOverlapPolicy.SKIP,
      catchupWindow: Math.max(CATCH_UP_MS.least, Math.min(periodic ? when.everyMs / 2 : Infinity, CATCH_UP_MS.most)),
    },
  };
  await temporal.call(async () => {
    const create = () => temporal.client.schedule.create({ scheduleId: scheduleIdOf(id), ...options });
    if (!present && (await create().catch(unless(ScheduleAlreadyRunning)))) return;
    await handleOf(temporal, id).update(({ state }) => ({ ...options, state }));
  });
}

/** Checks that its sweep has asked for belong to their instances' workflows, and run on. */
function drop(temporal: Temporal, id: string, { info }: ScheduleDescription): Promise<void> {
  return temporal.call(async () => {
    await handleOf(temporal, id).delete().catch(unless(ScheduleNotFoundError));
    for (const { workflow } of info.runningActions) {
      const sweep = temporal.client.workflow.getHandle(workflow.workflowId);
      await sweep.terminate('Its schedule was removed.').catch(unless(WorkflowNotFoundError));
    }
  });
}

/** Intervals count from 1970, so without this all schedules with one interval would be due together. */
function offsetOf(id: string, everyMs: number): number {
  return (createHash('sha256').update(id).digest().readUInt32BE() % (everyMs / 1000)) * 1000;
}

function unless(expected: new (...args: never[]) => Error): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof expected)) throw error;
    return undefined;
  };
}

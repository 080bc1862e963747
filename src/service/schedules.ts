import { formatDuration } from '../model/duration.js';
import { invalid, messageOf, TempehError, unlessDamaged } from '../model/errors.js';
import { checkName } from '../model/names.js';
import { parseSchedule, type ScheduleOptions, type ScheduleSpec, type StoredSchedule } from '../model/schedule.js';
import { listScheduleIds, readLastSweep, readSchedule, removeSweeps, writeSchedule } from '../store/schedules.js';
import type { Store } from '../store/store.js';
import { requireRecord } from './select.js';
import type { Session } from './session.js';
import { listInstances } from './status.js';
import type { Temporal } from './temporal.js';
import type { Schedule } from './types.js';

function damagedSchedule(id: string, { message }: TempehError): Schedule {
  const unknown = {
    every: null,
    cron: null,
    timeZone: null,
    instance: null,
    spread: null,
    nextSweepAt: null,
    lastSweep: null,
  };
  const damage = `${message} Its sweeps fail until then, or until it is set again.`;
  return { ...unknown, id, labels: {}, concurrency: 0, timeout: '0s', status: 'damaged', damage };
}

const loadTemporalSide = () => import('./temporal-schedules.js');

// The store has each schedule, and Temporal a copy that runs it.

export async function setSchedule(session: Session, id: string, options: ScheduleOptions): Promise<Schedule> {
  const { store } = session;
  checkName(id, 'schedule id');
  const spec = parseSchedule(options);
  if (spec.instance) await requireRecord(store, spec.instance);
  await session.link.requireStanding('A schedule');
  const [temporal, { syncSchedule }] = await Promise.all([session.link.temporal(), loadTemporalSide()]);
  if (!(await session.link.requireSameStore())) {
    const { address } = temporal.target.connection;
    session.notice(`No worker is running at ${address}, and a schedule needs one. Start it with \`tempeh worker\`.`);
  }

  const earlier = await unlessDamaged(readSchedule(store, id));
  const stored = await writeSchedule(store, id, spec, session.by);
  try {
    await syncSchedule(temporal, store, id);
  } catch (error) {
    // Or the next worker to start would set up a schedule that its author saw fail.
    await writeSchedule(store, id, earlier?.spec, session.by).catch((storeError) => {
      const doubt = `The schedule ${id} could not be taken back, so it may still start. See \`tempeh schedule list\`.`;
      throw new TempehError('unavailable', `${messageOf(error)} ${messageOf(storeError)} ${doubt}`);
    });
    if (error instanceof TempehError) throw error;
    const cause = messageOf((error as Error).cause ?? error);
    throw new TempehError('refused', `Temporal did not take the schedule ${id}, so nothing was changed: ${cause}`);
  }
  const { labels } = spec;
  if (Object.keys(labels).length > 0 && (await listInstances(session, { labels })).length === 0) {
    session.notice('No instance has those labels yet. Each sweep looks again.');
  }
  return viewOf(store, stored, spec, temporal);
}

/** Schedules by id. All but `status` and `nextSweepAt` comes from the store, so it works while Temporal is down. */
export async function listSchedules(session: Session): Promise<Schedule[]> {
  const { store } = session;
  const schedules: Schedule[] = [];
  let reachable = true;
  for (const id of await listScheduleIds(store)) {
    const stored = await unlessDamaged(
      readSchedule(store, id),
      (error) => void schedules.push(damagedSchedule(id, error)),
    );
    if (!stored?.spec) continue;
    try {
      schedules.push(await viewOf(store, stored, stored.spec, reachable ? await session.link.temporal() : undefined));
    } catch (error) {
      schedules.push(await viewOf(store, stored, stored.spec, undefined));
      noteOutage(session, error, 'This is what the store has.');
      reachable = false;
    }
  }
  return schedules;
}

/** Removes a schedule and ends its sweep. Checks that have begun run to their end. */
export async function removeSchedule(session: Session, id: string): Promise<void> {
  const { store } = session;
  if (!(await unlessDamaged(readSchedule(store, checkName(id, 'schedule id')), () => ({ spec: true })))?.spec) {
    throw invalid(`There is no schedule named ${id}. See \`tempeh schedule list\`.`);
  }
  await writeSchedule(store, id, undefined, session.by);
  await Promise.all([session.link.temporal(), loadTemporalSide()])
    .then(([temporal, { syncSchedule }]) => syncSchedule(temporal, store, id))
    .catch((error) => noteOutage(session, error, 'The schedule is removed all the same, and starts no more sweeps.'));
  await removeSweeps(store, id);
}

function noteOutage(session: Session, error: unknown, consequence: string): undefined {
  if (!(error instanceof TempehError && error.code === 'unavailable')) throw error;
  session.notice(`${error.message} ${consequence}`);
  return undefined;
}

async function viewOf(
  store: Store,
  { id }: StoredSchedule,
  spec: ScheduleSpec,
  temporal: Temporal | undefined,
): Promise<Schedule> {
  const { when, instance = null, labels, concurrency, spreadMs, timeoutMs } = spec;
  const live = temporal && (await (await loadTemporalSide()).describeSchedule(temporal, id));
  const presence = live?.state.paused ? 'paused' : live?.info.runningActions.length ? 'sweeping' : 'active';
  return {
    id,
    every: 'everyMs' in when ? formatDuration(when.everyMs) : null,
    cron: 'cron' in when ? when.cron : null,
    timeZone: 'cron' in when ? when.timeZone : null,
    instance,
    labels,
    concurrency,
    spread: spreadMs === undefined ? null : formatDuration(spreadMs),
    timeout: formatDuration(timeoutMs),
    status: live ? presence : temporal ? 'missing' : 'unknown',
    nextSweepAt: (presence !== 'paused' && live?.info.nextActionTimes[0]?.toISOString()) || null,
    lastSweep: (await readLastSweep(store, id)) ?? null,
  };
}

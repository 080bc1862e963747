import type { Schedule, SweepResult } from '../../index.js';
import { table } from '../terminal.js';

/** `--json` has them all. */
const MOST_SHOWN = 10;

const whenOf = ({ every, cron, timeZone }: Schedule) => (every ? `every ${every}` : `at "${cron}" (${timeZone})`);
const timeOf = (time: string | null | undefined) => (time ? `${time.slice(0, 19)}Z` : '-');

function scopeOf({ instance, labels }: Schedule): string {
  const wanted = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return instance ?? (wanted.length > 0 ? `instances with ${wanted.join(' ')}` : 'all instances');
}

export function describeSchedule(schedule: Schedule): string {
  const { id, nextSweepAt, status } = schedule;
  const next = nextSweepAt ? `The next sweep is at ${timeOf(nextSweepAt)}.` : `It is ${status} in Temporal.`;
  return `Schedule ${id} checks ${scopeOf(schedule)} ${whenOf(schedule)}. ${next}`;
}

export function renderSchedules(schedules: Schedule[]): string {
  if (schedules.length === 0) return 'No schedules.';
  const rows = schedules.map((one) => [
    one.id,
    ...(one.damage ? ['-', '-'] : [whenOf(one), scopeOf(one)]),
    one.status,
    timeOf(one.nextSweepAt),
    timeOf(one.lastSweep?.endedAt),
    one.lastSweep ? tally(one.lastSweep) : '',
  ]);
  const details = schedules.flatMap(({ id, lastSweep, damage }) => {
    const lines = damage ? [damage] : lastSweep ? findings(lastSweep) : [];
    return lines.length > 0 ? [[`${id}:`, ...lines].join('\n  ')] : [];
  });
  return [table([['ID', 'WHEN', 'CHECKS', 'STATUS', 'NEXT SWEEP', 'LAST SWEEP', 'RESULT'], ...rows]), ...details].join(
    '\n\n',
  );
}

function tally(result: SweepResult): string {
  const counts = (['checked', 'drifted', 'healed', 'skipped', 'failed'] as const)
    .filter((kind) => kind === 'checked' || result[kind].length > 0)
    .map((kind) => `${result[kind].length} ${kind}`)
    .join(', ');
  return result.error ? `failed: ${counts}` : counts;
}

function findings({ drifted, healed, skipped, failed, error }: SweepResult): string[] {
  const some = (kind: string, texts: string[]) => [
    ...texts.slice(0, MOST_SHOWN).map((text) => `${kind.padEnd(8)}${text}`),
    ...(texts.length > MOST_SHOWN ? [`and ${texts.length - MOST_SHOWN} more ${kind}`] : []),
  ];
  const explain = ({ name, reason }: SweepResult['failed'][number]) => `${name}: ${reason.replace(/\s+/g, ' ')}`;
  const mended = new Set(healed);
  const left = drifted.filter((name) => !mended.has(name));
  return [
    ...(error ? [error] : []),
    ...some('failed', failed.map(explain)),
    ...some('drifted', left),
    ...some('healed', healed),
    ...some('skipped', skipped.map(explain)),
  ];
}

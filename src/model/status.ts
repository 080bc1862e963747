import type { InstanceRecord } from './record.js';

export const STATUSES = [
  'planning',
  'applying',
  'refreshing',
  'destroying',
  'interrupted',
  'checked-out',
  'awaiting-approval',
  'failed',
  'drifted',
  'ready',
  'destroyed',
  'forgotten',
  'new',
  /** Its record cannot be read. */
  'damaged',
] as const;

export type Status = (typeof STATUSES)[number];

export function statusOf(record: InstanceRecord): Status {
  if (record.running?.activity) return record.running.activity;
  if (record.interruption) return 'interrupted';
  if (record.checkout) return 'checked-out';
  if (record.pending) return 'awaiting-approval';
  if (record.failure || record.check?.error) return 'failed';
  if (record.drift) return 'drifted';
  if (record.life === 'live') return 'ready';
  return record.life === 'unborn' ? 'new' : record.life;
}

/** What a person should do about the instance, if anything. */
export function nextStep(record: InstanceRecord): string | undefined {
  const { name } = record;
  const status = statusOf(record);
  // To recover again would only replace the plan that is gathering its approvals.
  switch (status === 'interrupted' && record.pending && record.settings.approvals ? 'awaiting-approval' : status) {
    case 'interrupted':
      return `tempeh recover ${name}`;
    case 'checked-out':
      return `tempeh state push ${name} FILE, or tempeh cancel ${name}`;
    case 'awaiting-approval':
      return `tempeh approve ${name} ${record.pending?.id}, or tempeh reject ${name} ${record.pending?.id}`;
    case 'failed':
      return `tempeh logs ${name}`;
    case 'drifted':
      return `tempeh apply ${name}`;
    case 'ready':
      return record.failingChecks ? `tempeh status ${name}, for its failing checks` : undefined;
    default:
      return undefined;
  }
}

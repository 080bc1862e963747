import { invalid } from '../model/errors.js';
import { checkLabel, matchesLabels } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { type Damaged, scanRecords } from '../store/records.js';
import type { Session } from './session.js';

/** The labels of a damaged record are not known, so no selection can take it or rule it out. */
export function warnOfDamaged({ notice }: Session, damaged: Damaged[]): void {
  for (const { name } of damaged)
    notice(`Warning: ${name} is left out, because its record is damaged. See \`tempeh status ${name}\`.`);
}

/** The live instances with these labels. Throws if there is none. */
export async function selectLive(session: Session, labels: Record<string, string>): Promise<InstanceRecord[]> {
  for (const [key, value] of Object.entries(labels)) checkLabel(key, value);
  const { records, damaged } = await scanRecords(session.store);
  warnOfDamaged(session, damaged);
  const selected = records.filter(({ life, settings }) => life === 'live' && matchesLabels(settings.labels, labels));
  if (selected.length === 0) throw invalid('No live instance has those labels. See `tempeh list`.');
  return selected;
}

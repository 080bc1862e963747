import { describeMissing } from '../../model/approvals.js';
import type { Approvals } from '../../model/record.js';

/** A sentence on who has approved a plan or a run, and what it still waits for. */
export function renderApprovals(approvals: Approvals): string {
  const { approvedBy, missing } = approvals;
  const given = approvedBy.length > 0 ? `is approved by ${approvedBy.join(' and ')}` : undefined;
  return `It ${[given, missing > 0 && `needs ${describeMissing(approvals)}`].filter(Boolean).join(', and ')}.`;
}

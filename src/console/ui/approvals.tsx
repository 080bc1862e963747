import { describeMissing } from '../../model/approvals.js';
import type { Approvals } from '../../model/record.js';

export function ApprovalsText({ approvals }: { approvals: Approvals }) {
  const { approvedBy, missing } = approvals;
  return (
    <>
      {approvedBy.length > 0 && `Approved by ${approvedBy.join(' and ')}. `}
      {missing > 0 && `It needs ${describeMissing(approvals)}.`}
    </>
  );
}

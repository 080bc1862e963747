import type { AuditEntry } from '../../model/audit.js';
import { table } from '../terminal.js';
import { renderField } from './inventory.js';

export function renderAudit(entries: AuditEntry[]): string {
  if (entries.length === 0) return 'No entries.';
  const rows = entries.map((entry) => {
    const { at, by, action, instance, outcome, result, planId } = entry;
    const ending = outcome === 'refused' ? outcome : (result ?? outcome);
    return [`${at.slice(0, 19)}Z`, by, action, instance ?? '-', ending, planId ?? '-', notesOf(entry)];
  });
  // A reason with a line break could otherwise pass for another entry.
  const lines = rows.map((row) => row.map((cell) => cell.replace(/\s+/g, ' ')));
  return table([['WHEN', 'WHO', 'ACTION', 'INSTANCE', 'RESULT', 'PLAN', 'NOTES'], ...lines]);
}

function notesOf({ reason, detail, commit, by, plannedBy, run, approvedBy, message }: AuditEntry): string {
  const notes = [
    reason && `"${reason}"`,
    detail,
    plannedBy && plannedBy !== by && `planned by ${plannedBy}`,
    commit && `commit ${renderField('commit', commit)}`,
    run && `run ${run}`,
    approvedBy.length > 0 && `approved by ${approvedBy.join(' and ')}`,
    message,
  ];
  return notes.filter(Boolean).join('; ');
}

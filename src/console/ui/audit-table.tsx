import { Link } from 'react-router';
import type { AuditEntry } from '../../model/audit.js';
import { shortCommit } from '../../model/inventory.js';
import { at } from '../api/http.js';
import { ResultBadge } from './marks.js';
import { type Column, Table } from './table.js';
import { InstanceLink, Prose, Time } from './text.js';

const COLUMNS: Column<AuditEntry>[] = [
  { header: 'When', width: 'tight', cell: (entry) => <Time at={entry.at} exact /> },
  { header: 'Who', cell: ({ by }) => by },
  { header: 'Action', width: 'tight', cell: ({ action }) => action },
  { header: 'Instance', cell: ({ instance }) => instance && <InstanceLink name={instance} /> },
  {
    header: 'Result',
    width: 'tight',
    cell: ({ outcome, result }) => <ResultBadge state={outcome === 'refused' ? outcome : (result ?? outcome)} />,
  },
  { header: 'Notes', width: 'wide', cell: (entry) => <Notes entry={entry} /> },
];

/** With `ofOne`, all entries are of one instance, which is then not named. */
export function AuditTable({ entries, ofOne }: { entries: AuditEntry[]; ofOne?: boolean }) {
  const columns = COLUMNS.filter(({ header }) => !ofOne || header !== 'Instance');
  return <Table label="Audit trail" columns={columns} rows={entries} />;
}

function Notes({ entry }: { entry: AuditEntry }) {
  const { instance, by, reason, detail, plannedBy, approvedBy, commit, message, planId, operationId, run } = entry;
  const facts = [
    detail,
    plannedBy && plannedBy !== by && `planned by ${plannedBy}`,
    approvedBy.length > 0 && `approved by ${approvedBy.join(' and ')}`,
    commit && `commit ${shortCommit(commit)}`,
    message,
  ].filter(Boolean);
  return (
    <div className="said">
      {reason && <q>{reason}</q>}
      {facts.length > 0 && (
        <span className="muted">
          <Prose text={facts.join('; ')} />
        </span>
      )}
      <span className="links">
        {instance && planId && <Link to={at`/instances/${instance}/plans/${planId}`}>Plan</Link>}
        {instance && operationId && <Link to={at`/instances/${instance}/operations/${operationId}`}>Log</Link>}
        {run && <Link to={at`/runs/${run}`}>Run</Link>}
      </span>
    </div>
  );
}

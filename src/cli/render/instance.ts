import type { OutputValue } from '../../client/types.js';
import type { Drift, HistoryEntry, InstanceStatus, InstanceSummary } from '../../index.js';
import { describeCheck, maskedBecause } from '../../model/changes.js';
import { type Doubt, mayBeUnrecorded } from '../../model/doubt.js';
import { formatDuration } from '../../model/duration.js';
import { DEFAULT_TIMEOUT_MS } from '../../model/instance-settings.js';
import { firstFew } from '../../model/lists.js';
import { nounOf } from '../../model/operation-kinds.js';
import { REDACTED } from '../../model/secrets.js';
import { describePlanned, describeUnsettled } from '../../model/unsettled.js';
import { table } from '../terminal.js';
import { renderApprovals } from './approvals.js';
import { describeSpecChange, renderField, renderInputs, specRows } from './inventory.js';
import { colourMarks, renderWarning } from './plan.js';
import { indent } from './words.js';

const labelsOf = (labels: Record<string, string>) =>
  Object.entries(labels)
    .map((label) => label.join('='))
    .join(' ');

/** Only its protection keeps the instance from expiring. */
export const isHeldBack = ({ protect, expiresAt }: InstanceStatus): boolean =>
  protect && expiresAt !== null && Date.parse(expiresAt) <= Date.now();

export function renderList(instances: InstanceSummary[], filtered: boolean): string {
  if (instances.length === 0)
    return filtered
      ? 'No instance matches.'
      : "No instances. To create one: tempeh apply NAME --module SOURCE\nTo reach a team's: tempeh login URL";
  const fields = Object.keys(instances[0]?.fields ?? {});
  const rows = instances.map((one) => [
    one.name,
    one.outOfDate.length > 0 ? `${one.status}, out of date` : one.status,
    String(one.stateVersion ?? '-'),
    one.module ?? '-',
    ...fields.map((field) => renderField(field, one.fields?.[field] ?? null)),
    labelsOf(one.labels),
    one.nextStep ?? '',
  ]);
  const damage = instances.flatMap(({ name, damage }) => (damage ? `${name}: ${damage}` : []));
  const heading = ['NAME', 'STATUS', 'STATE VERSION', 'MODULE', ...fields, 'LABELS', 'NEXT STEP'];
  return [table([heading, ...rows]), ...damage].join('\n\n');
}

export async function renderStatus(status: InstanceStatus): Promise<string> {
  const { operation, pendingPlan, interruption, failure } = status;
  const rows: [string, string | null | undefined | false][] = [
    ['Name', status.name],
    ['Status', status.status],
    ['Damage', status.damage],
    ['Running', operation && `${nounOf(operation.kind)} ${operation.id}, by ${operation.by} since ${operation.since}`],
    ['Waiting for', operation?.waitingFor],
    [
      'Pending plan',
      pendingPlan && `${pendingPlan.id} (${pendingPlan.summary}), by ${pendingPlan.by} at ${pendingPlan.at}`,
    ],
    ['Its approvals', pendingPlan?.approvals && renderApprovals(pendingPlan.approvals)],
    ['Interrupted', interruption && `${interruption.at}: ${interruption.reason}`],
    ['In doubt', status.inDoubt.join(', ') || (interruption && 'nothing')],
    ['Checked out by', status.checkedOutBy],
    ['Failure', failure && `${failure.at}: ${failure.message}`],
    ['Out of date', status.outOfDate.length > 0 && `${status.outOfDate.join(', ')} changed since its last apply`],
    ['Module', status.module],
    ...(status.spec ? specRows(status.spec) : []),
    ['Depends on', status.dependsOn.join(', ')],
    ['State version', status.stateVersion !== null && `${status.stateVersion}${status.partial ? ' (partial)' : ''}`],
    [
      'Last good check',
      status.lastGoodCheck ??
        (status.stateVersion !== null && !['destroyed', 'forgotten'].includes(status.status) && 'never'),
    ],
    ['Last full check', status.lastFullCheck],
    ['No quick check', status.noQuickCheck],
    ['Labels', labelsOf(status.labels)],
    [
      'Protected',
      status.protect && `yes${status.protectExcept.length > 0 ? `, except ${status.protectExcept.join(', ')}` : ''}`,
    ],
    [
      'Expires',
      status.expiresAt &&
        status.expiresAt + (isHeldBack(status) ? ', overdue: lifting its protection destroys it' : ''),
    ],
    ['Timeout', status.timeout !== formatDuration(DEFAULT_TIMEOUT_MS) && status.timeout],
    ['Approvals', status.approvals > 0 && `${status.approvals} for each change, besides its author`],
    ['Pool', status.pool],
    ['Plan pool', status.planPool],
    ['On drift', status.onDrift !== 'report' && status.onDrift],
    ['On doubt', status.onDoubt !== 'wait' && status.onDoubt],
    // For failing checks it is this very command.
    ['Next step', !(status.status === 'ready' && status.failingChecks.length > 0) && status.nextStep],
  ];
  const text = table(rows.flatMap(([label, value]) => (value ? [[`${label}:`, value]] : [])));
  const unsettled = interruption ? '' : status.doubts.map(describeUnsettled).join('\n');
  const checks = status.failingChecks.map(describeCheck).join('\n');
  const warnings = pendingPlan?.warnings?.map(renderWarning).join('\n');
  return [
    text,
    status.spec && renderInputs(status.spec),
    unsettled,
    checks && `Failing checks:\n${indent(checks)}`,
    warnings && `Of the pending plan:\n${indent(warnings)}`,
    status.drift.length > 0 && `Drift:\n${await renderDriftText(status.drift)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export async function renderDriftText(drift: Drift[]): Promise<string> {
  return colourMarks((await import('../../formats/plan/drift.js')).renderDrift(drift).trimEnd());
}

export async function renderOutputs(outputs: Record<string, OutputValue>): Promise<string> {
  const { formatJson } = await import('../../formats/exact-json.js');
  const lines = Object.entries(outputs).map(
    ([name, output]) =>
      `${name} = ${'value' in output ? formatJson(output.value, 2) : maskedBecause(output.hiddenBecause)}`,
  );
  return lines.join('\n');
}

export function renderHistory(entries: HistoryEntry[]): string {
  if (entries.length === 0) return 'No state versions yet.';
  const rows = entries.map((entry) => {
    const marked = (mark: string, names: string[]) => names.map((name) => mark + name);
    const changes = [
      ...marked('+', entry.added),
      ...marked('~', entry.changed),
      ...marked('-', entry.removed),
      ...marked('output.', entry.outputs),
    ];
    const differed = [entry.stateChanged && 'state', entry.inputsChanged && 'inputs'].filter(Boolean).join(' and ');
    const why = [entry.why, entry.forced && 'forced', entry.partial && 'partial'].filter(Boolean).join(', ');
    return [String(entry.version), `${entry.at.slice(0, 19)}Z`, entry.by, why, differed, firstFew(changes, 6)];
  });
  const inSpec = entries.flatMap(({ version, spec }) =>
    spec.map((change, index) => [index === 0 ? String(version) : '', describeSpecChange(change)]),
  );
  return [
    table([['VERSION', 'WHEN', 'WHO', 'WHY', 'DIFFERED', 'CHANGES'], ...rows]),
    ...(inSpec.length > 0 ? [table([['VERSION', 'IN THE SPEC'], ...inSpec])] : []),
  ].join('\n\n');
}

function advice({ action, provisioner, recorded }: Doubt): string {
  if (recorded) return 'It exists, and is marked tainted because its provisioner did not finish. --retry replaces it.';
  if (action === 'invoke') return 'It may have run, in part or in full. --retry invokes it again; --dismiss does not.';
  if (action === 'update' || action === 'delete') {
    return provisioner
      ? 'Its provisioner may have run, and --retry runs it again.'
      : 'Nothing to check: the next plan reads it again.';
  }
  const check = `Check whether ${action === 'replace' ? 'the new object' : 'it'} exists. If so, --import it; if not, --retry.`;
  return provisioner ? `${check} Its provisioner may have run, and will run again.` : check;
}

export function renderDoubts({ name, interruption, inDoubt }: InstanceStatus): string {
  const { at, reason, doubts = [], lateReport } = interruption ?? {};
  const lines = doubts.map((doubt) => {
    const planned = describePlanned(doubt);
    return `  ${doubt.address} (${doubt.action})\n    ${advice(doubt)}${planned && `\n    Planned with: ${planned}`}`;
  });
  const brief = inDoubt.length > 0 ? `In doubt: ${inDoubt.join(', ')}.` : 'Nothing is in doubt.';
  return [
    `${name} was interrupted at ${at}: ${reason?.replace(/\.$/, '')}.`,
    doubts.length > 0 ? `In doubt:\n${lines.join('\n')}` : brief,
    ...(lateReport
      ? ['Its supervisor has since reported what it knew. Recovery takes that in first, so less may be in doubt.']
      : []),
  ].join('\n\n');
}

export function renderRecoveryHint({ name, doubts }: InstanceStatus): string {
  const imports = doubts.some(mayBeUnrecorded) ? ' [--import ADDRESS=ID]... [--retry]' : ' --retry';
  const masked = doubts.some((doubt) => mayBeUnrecorded(doubt) && doubt.address.includes(REDACTED));
  return [
    `Then run: tempeh recover ${name}${imports}`,
    ...(masked ? [`In an ADDRESS, write the secret itself in place of ${REDACTED}.`] : []),
    `To leave the run unfinished: tempeh recover ${name} --dismiss`,
  ].join('\n');
}

export function renderDismissed({ name, doubts }: InstanceStatus): string {
  return [
    `${name} is no longer interrupted. Its last run stays unfinished.`,
    ...doubts.filter(mayBeUnrecorded).map(describeUnsettled),
  ].join('\n');
}

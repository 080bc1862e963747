import type { OutputValue } from '../../client/types.js';
import type { ApplyResult, RefreshResult } from '../../index.js';
import { countChanges, type Verb, verbsOf } from '../../model/changes.js';
import { renderApprovals } from './approvals.js';
import { renderDriftText, renderOutputs } from './instance.js';

const DONE: Record<Verb, string> = {
  create: 'created',
  update: 'updated',
  replace: 'replaced',
  delete: 'deleted',
  read: 'read',
  import: 'imported',
  move: 'moved',
  forget: 'forgotten',
  invoke: 'invoked',
};

export async function renderApplied(
  name: string,
  { plan, stateVersion, partial, approvals }: ApplyResult,
  outputs: Record<string, OutputValue>,
): Promise<string> {
  if (!plan) return `${name} has nothing to destroy.`;
  if (approvals) return `Plan ${plan.planId} of ${name} is not applied yet. ${renderApprovals(approvals)}`;
  const scope = partial ? `the targets of ${name}` : name;
  const upToDate = partial ? `The targets of ${name} are up to date` : `${name} is up to date`;
  const done = plan.destroy ? `Destroyed ${name}` : plan.changed ? `Applied ${scope}` : upToDate;
  const imports = plan.changes.filter(({ action, importing }) => importing && action !== 'import');
  const verbs = [...imports.map(() => ({ action: 'import' as const })), ...verbsOf(plan)];
  const tally = Object.entries(countChanges(verbs)).map(([action, count]) => `${count} ${DONE[action as Verb]}`);
  const counts = tally.length > 0 ? `: ${tally.join(', ')}` : '';
  const summary = `\n${done}${counts}. State version ${stateVersion ?? 'none'}.`;
  return Object.keys(outputs).length > 0 ? `${summary}\n\nOutputs:\n${await renderOutputs(outputs)}` : summary;
}

export async function renderRefreshed(
  name: string,
  { drift, outputsChanged, changed, stateVersion, partial }: RefreshResult,
): Promise<string> {
  const saved = changed ? ` Saved state version ${stateVersion}.` : '';
  const scope = partial ? ' This refresh was partial: it read only its targets.' : '';
  const drifted = drift.length > 0;
  const lines = [
    drifted && `${await renderDriftText(drift)}\n`,
    `${name} has ${drifted ? '' : 'not '}drifted.${saved}${scope}`,
    outputsChanged.length > 0 && `Outputs changed: ${outputsChanged.join(', ')}.`,
    drifted && `To undo the drift: tempeh apply ${name}`,
  ];
  return lines.filter(Boolean).join('\n');
}

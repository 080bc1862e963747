import { describeCounts } from './changes.js';
import { printable } from './printable.js';
import { describeListing, type InstanceRecord, type PlanRef, unseenDoubts } from './record.js';
import { nextStep, statusOf } from './status.js';

export const SEARCH_ATTRIBUTES = {
  TempehStatus: 'Keyword',
  TempehModule: 'Keyword',
  TempehLabels: 'KeywordList',
} as const;

/** Temporal terminates a workflow that gives one search attribute more JSON than this. */
const ATTRIBUTE_BYTES = 2048;

function asManyAsFit(values: string[]): string[] {
  const bytesOf = (count: number) => new TextEncoder().encode(JSON.stringify(values.slice(0, count))).length;
  return values.filter((_, index) => bytesOf(index + 1) <= ATTRIBUTE_BYTES);
}

export function searchAttributesOf(record: InstanceRecord): Record<keyof typeof SEARCH_ATTRIBUTES, string[]> {
  const module = record.module ?? record.lastPlan?.module;
  return {
    TempehStatus: [statusOf(record)],
    TempehModule: module ? [module.slice(-255)] : [],
    TempehLabels: asManyAsFit(labelsOf(record)),
  };
}

const labelsOf = (record: InstanceRecord) => Object.entries(record.settings.labels).map((label) => label.join('='));

/** The UI renders Markdown and does not escape HTML, so users' text goes in a code span that it cannot close. */
function code(text: string): string {
  return `\`${printable(text.replace(/\s+/g, ' ')).replaceAll('`', "'").slice(0, 600)}\``;
}

const hasMore = ({ counts, first }: PlanRef) =>
  Object.values(counts).reduce((sum, count) => sum + count, 0) > first.length;

/** The Markdown on an instance's page in the Temporal UI. */
export function describeInstance(record: InstanceRecord, step?: string): string {
  const { running, head, lastPlan, pending, failure, drift, interruption, check, settings } = record;
  const module = record.module ?? lastPlan?.module;
  const next = nextStep(record);
  const doubt = interruption?.doubt.count ? interruption.doubt : unseenDoubts(record);
  const rows: [string, string | false | undefined][] = [
    ['Status', statusOf(record)],
    ['Doing', running && `${running.kind} ${code(running.id)}${step ? `, ${step}` : ''}, for ${code(running.by)}`],
    ['Waiting for', running?.waitingFor ? code(running.waitingFor) : pending && `approval of plan ${code(pending.id)}`],
    ['Next step', next && code(next)],
    ['Interrupted', interruption && code(interruption.reason)],
    ['In doubt', doubt && code(describeListing(doubt))],
    ['Failure', failure ? code(failure.message) : check?.error && code(check.error)],
    ['Drift', drift && code(describeListing(drift))],
    ['Failing checks', record.failingChecks ? code(describeListing(record.failingChecks)) : undefined],
    ['Module', module && code(module)],
    ['Labels', labelsOf(record).map(code).join(' ')],
    ['Last plan', lastPlan && `${code(lastPlan.id)}: ${describeCounts(lastPlan.counts)}, at ${lastPlan.at}`],
    ['Its changes', lastPlan && lastPlan.first.map(code).join(' ') + (hasMore(lastPlan) ? ' and more' : '')],
    ['State', head && `version ${head.version}, serial ${head.state.serial}, ${code(head.why)} at ${head.at}`],
    ['Last good check', check?.lastGoodAt],
    ['Protected', settings.protect && 'yes'],
    ['Expires', settings.expiry?.at],
  ];
  return rows.flatMap(([label, value]) => (value ? [`- **${label}:** ${value}`] : [])).join('\n');
}

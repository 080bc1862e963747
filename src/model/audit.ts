import { parseDuration } from './duration.js';
import { type ErrorCode, invalid } from './errors.js';
import type { RunKind } from './fleet/run.js';
import { LIMITS } from './limits.js';
import { quoted } from './names.js';
import type { OperationKind } from './operation-kinds.js';
import type { EditAction } from './state-edit.js';

/** One request, and what became of it. */
export interface AuditEntry {
  at: string;
  by: string;
  /** The command's name, such as `plan`, `approve` or `state rm`. */
  action: string;
  /** A request that was accepted may still have failed. */
  outcome: 'accepted' | 'refused';
  instance: string | null;
  planId: string | null;
  /** What its caller gave as `--reason`. */
  reason: string | null;
  /** That of the module which it brought or planned, with `-dirty` after it if the files had uncommitted changes. */
  commit: string | null;
  /** What else it asked for, such as `protect false`. */
  detail: string | null;
  /** How it ended, such as `succeeded`, `awaiting-approval` or `failed`. It is `null` until that is known. */
  result: string | null;
  /** Why it was refused, failed or waits. */
  message: string | null;
  operationId: string | null;
  /** The state version that it left, if it made one. */
  stateVersion: number | null;
  /** Who made the plan that it approves or rejects. */
  plannedBy: string | null;
  /** The fleet run that it starts, steers or is a step of, and for a step, who approved that run. */
  run: string | null;
  approvedBy: string[];
}

export interface AuditQuery {
  instance?: string | undefined;
  /** A duration such as `30d`, or a date or time in ISO 8601. */
  since?: string | undefined;
  by?: string | undefined;
}

export type AuditFacts = { [Key in keyof AuditEntry]?: NonNullable<AuditEntry[Key]> | undefined };

/**
 * What one process knew of a request at one moment. The caller's side knows why it was made, and the workflow's how it
 * ended, and either may be all there is. Notes with one instance and `id` make one entry.
 */
export interface AuditNote extends AuditFacts {
  id: string;
  from: 'caller' | 'workflow';
  at: string;
  by: string;
  action: string;
}

export type AuditEnding = Pick<AuditFacts, 'outcome' | 'result' | 'message'>;

const MESSAGE_LENGTH = 500;
const REFUSALS: ErrorCode[] = ['refused', 'invalid-input', 'unknown-instance', 'forbidden'];
const COMMANDS: Partial<Record<OperationKind | RunKind, string>> = {
  restore: 'state restore',
  push: 'state push',
  edit: 'state edit',
  checkout: 'export',
  undo: 'rollout undo',
};

export const SUCCEEDED: AuditEnding = { outcome: 'accepted', result: 'succeeded' };

export function actionOf(kind: OperationKind | RunKind, edit?: EditAction): string {
  return edit ? `state ${edit}` : (COMMANDS[kind] ?? kind);
}

/** An address that someone typed may have a secret as its key, and nothing here knows which texts are secret. */
export const withoutKeys = (text: string): string =>
  text.replace(/\[(?!\d+\])(?:\\?"(?:[^"\\]|\\.)*"|[^\]])*\]?/g, '[...]');

/** The engine's own words follow an error's first line, and stay out of the trail. */
export function endingOfFailure({ code, message }: { code: ErrorCode; message: string }, changed = false): AuditEnding {
  const brief = message.split('\n', 1)[0]?.slice(0, MESSAGE_LENGTH) || undefined;
  if (REFUSALS.includes(code) && !changed) return { outcome: 'refused', result: 'refused', message: brief };
  const result = code === 'cancelled' || code === 'interrupted' ? code : 'failed';
  return { outcome: 'accepted', result, message: brief };
}

export function checkReason(reason: unknown): string | undefined {
  if (reason === undefined) return undefined;
  if (typeof reason !== 'string' || reason.length > LIMITS.reasonLength)
    throw invalid(`A reason is a text of up to ${LIMITS.reasonLength} characters.`);
  return reason.trim() || undefined;
}

export function parseSince(since: string, nowMs: number): Date {
  if (/^(\d+[dhms])+$/.test(since)) return new Date(nowMs - parseDuration(since, 'age'));
  const [, day, time = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/.exec(since) ?? [];
  const date = new Date(`${day}T${time}${zone}`);
  // A date rolls over by itself, as from 30 February to 2 March.
  if (!Number.isNaN(date.getTime()) && new Date(day as string).toISOString().startsWith(day as string)) return date;
  throw invalid(`${quoted(since)} is no valid --since. Give an age such as 30d, or a time such as 2026-01-31T09:00Z.`);
}

/** `notes` are those of one request, oldest first. Of two that tell the same fact, the one nearer to it counts. */
export function entryOf(notes: [AuditNote, ...AuditNote[]]): AuditEntry {
  const nearest = (side: AuditNote['from']) => [...notes.filter(({ from }) => from === side), ...notes];
  const fact = <Key extends keyof AuditFacts>(key: Key, side: AuditNote['from']) =>
    nearest(side).find((note) => note[key] !== undefined)?.[key] ?? null;
  const [{ by, action }] = nearest('caller') as [AuditNote];
  const ending = nearest('workflow').find(({ outcome }) => outcome);
  return {
    at: notes[0].at,
    by,
    action,
    outcome: ending?.outcome ?? 'accepted',
    instance: fact('instance', 'caller'),
    planId: fact('planId', 'caller'),
    reason: fact('reason', 'caller'),
    commit: fact('commit', 'caller'),
    detail: [...new Set(nearest('caller').flatMap(({ detail }) => detail || []))].join('; ') || null,
    result: ending?.result ?? null,
    message: ending?.message ?? null,
    operationId: fact('operationId', 'workflow'),
    stateVersion: fact('stateVersion', 'workflow'),
    plannedBy: fact('plannedBy', 'workflow'),
    run: fact('run', 'workflow'),
    approvedBy: fact('approvedBy', 'workflow') ?? [],
  };
}

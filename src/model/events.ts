import { actionType } from './changes.js';

/** A diagnostic of the engine's `-json` output, reduced to the fields that Tempeh reads. */
export interface Diagnostic {
  severity: 'error' | 'warning';
  summary: string;
  detail?: string;
  address?: string;
  range?: { filename: string; start: { line: number } };
  snippet?: { context?: string | null; code: string; values?: { traversal: string; statement: string }[] };
}

/** One line of the engine's `-json` output. It may hold secrets. A line that is not JSON has the type `text`. */
export interface EngineEvent {
  type: string;
  '@message'?: string;
  diagnostic?: Diagnostic;
  hook?: {
    resource?: { addr: string; resource_type: string };
    /** What is done to the resource, or which `action` block runs. */
    action?: string | { addr: string; action_type: string };
    /** An action's output, and why it failed. */
    message?: string;
    error?: string;
    elapsed_seconds?: number;
    provisioner?: string;
    output?: string;
  };
}

/** The start or the end of a change, a read or an action. Its address is the engine's. */
export interface Milestone {
  phase: 'started' | 'done' | 'failed';
  address: string;
  type: string;
  action: string;
}

const PHASES = new Map<string, Milestone['phase']>([
  ['apply_start', 'started'],
  ['apply_complete', 'done'],
  ['apply_errored', 'failed'],
  ['action_start', 'started'],
  ['action_complete', 'done'],
  ['action_errored', 'failed'],
]);

export function milestoneOf({ type, hook }: EngineEvent): Milestone | undefined {
  const phase = PHASES.get(type);
  if (!phase || !hook) return undefined;
  const { resource, action = '' } = hook;
  if (typeof action === 'object') {
    return { phase, address: action.addr, type: actionType(action.action_type), action: 'invoke' };
  }
  return resource && { phase, address: resource.addr, type: resource.resource_type, action };
}

import type { FailingCheck } from '../model/changes.js';
import { cleanText, type DiagnosticView } from './diagnostics.js';
import { parsePlan } from './plan/document.js';
import { parseState } from './state/file.js';

// The results of a module's `check` blocks. Other conditions are errors, and stop the engine by themselves.

const MOST_CHECKS = 200;
const MOST_MESSAGES = 10;

interface StoredResult {
  object_kind?: string;
  objects?: { object_addr: string; status?: string; failure_messages?: string[] | null }[] | null;
}

const fails = (status: string | undefined) => status === 'fail' || status === 'error';

/** As the apply that wrote the state found them. They have the engine's addresses, and may hold secrets. */
export function failingInState(state: Uint8Array): FailingCheck[] {
  const results = parseState(state).check_results;
  return ((Array.isArray(results) ? results : []) as StoredResult[])
    .flatMap((result) => (result?.object_kind === 'check' ? (result.objects ?? []) : []))
    .filter(({ status }) => fails(status))
    .map((one) => ({ address: one.object_addr, messages: one.failure_messages ?? [] }));
}

/** The same, as a plan found them. */
export function failingInPlan(showJson: Uint8Array): FailingCheck[] {
  return (parsePlan(showJson).checks ?? [])
    .flatMap(({ address, instances }) => (address.kind === 'check' ? (instances ?? []) : []))
    .filter(({ status }) => fails(status))
    .map(({ address, problems = [] }) => ({
      address: address.to_display,
      messages: problems.map(({ message }) => message),
    }));
}

/** In the terms of the user's module, with no secret, and in an order that does not vary. */
export function showChecks(checks: FailingCheck[], view: DiagnosticView): FailingCheck[] {
  return checks
    .map(({ address, messages }) => ({
      address: cleanText(view.secrets.scrubKeys(address), view),
      messages: messages.slice(0, MOST_MESSAGES).map((message) => cleanText(message, view, 2000)),
    }))
    .sort((a, b) => (a.address < b.address ? -1 : 1))
    .slice(0, MOST_CHECKS);
}

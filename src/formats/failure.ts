import type { Diagnostic } from '../model/events.js';
import { renderDiagnostics } from './diagnostics.js';

export type DiagnosticView = Parameters<typeof renderDiagnostics>[1];

const SENSITIVE_OUTPUT =
  ' An input given with --secret is sensitive too, so add `sensitive = true` to each output of a root module that shows one.';

/** An engine's failure in two parts, both scrubbed: a line fit for Temporal's history, and all of it. */
export function explainFailure(
  what: string,
  { diagnostics, stderr }: { diagnostics: Diagnostic[]; stderr: string },
  view: DiagnosticView,
): { message: string; detail: string } {
  const errors = diagnostics.filter(({ severity }) => severity === 'error');
  const detail = renderDiagnostics(errors, view, stderr);
  const first = /Error: (.*)/.exec(detail)?.[1]?.slice(0, 300).replace(/\.$/, '');
  const more = errors.length > 1 ? ` (and ${errors.length - 1} more)` : '';
  const hint = errors.some(({ summary }) => summary === 'Output refers to sensitive values') ? SENSITIVE_OUTPUT : '';
  return { message: `${what} failed${first ? `: ${first}${more}` : ''}.${hint}`, detail };
}

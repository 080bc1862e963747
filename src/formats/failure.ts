import type { Diagnostic } from '../model/events.js';
import { renderDiagnostics } from './diagnostics.js';

export type DiagnosticView = Parameters<typeof renderDiagnostics>[1];

/** What to do in Tempeh about some of the engine's errors, each known by its summary and detail. */
const REMEDIES: [RegExp, string][] = [
  [
    /^Output refers to sensitive values/,
    'An input given with --secret is sensitive too, so add `sensitive = true` to each output of a root module that shows one.',
  ],
  [
    /^Unable to find remote state/,
    "If that is a local file, it is not in the module's copy, where it would go stale. Use its absolute path, or name that very file with --include.",
  ],
  [
    /^(?:Unsupported argument|Extraneous JSON object property).*"const"/s,
    'This engine has no const variables. Run the module with --engine terraform, 1.15 or later, or drop `const`.',
  ],
  [
    /^(?:local-exec provisioner error|External Program Execution Failed).*(?:tofu|terraform|terragrunt)["']? .*\b(?:init|plan|apply|destroy|output)\b/s,
    'An engine that a program starts must not inherit TF_REATTACH_PROVIDERS and TF_HTTP_ADDRESS. If it is started by its full path, or the instance dates from release 0.1.0, unset both first.',
  ],
  [
    /locked provider .* does not match|checksums (?:previously )?recorded in the dependency lock file/s,
    "If the module's own .terraform.lock.hcl is out of date, renew it, or pass it over with --upgrade.",
  ],
];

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
  const said = [...errors.map(({ summary, detail = '' }) => `${summary}\n${detail}`), stderr.replace(/\s+/g, ' ')];
  const hint = REMEDIES.map(([sign, remedy]) => (said.some((text) => sign.test(text)) ? ` ${remedy}` : '')).join('');
  return { message: `${what} failed${first ? `: ${first}${more}` : ''}.${hint}`, detail };
}

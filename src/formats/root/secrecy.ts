import { has } from '../../model/engines.js';
import type { EngineName } from '../../model/spec.js';

/**
 * An expression that says whether any part of a value is sensitive, and that is not sensitive itself.
 * With no `version`, it suits any.
 */
export function isSecretExpression(
  reference: string,
  { name, version }: { name: EngineName; version?: string },
): string {
  // `jsonencode` lifts a nested mark.
  const text = `jsonencode(${reference})`;
  const direct = `issensitive(${text})`;
  const byNonsensitive = `can(nonsensitive(${text}))`;
  // Terraform 1.7 has neither of those. What still tells is that `templatefile` fails on a sensitive path, and an
  // empty piece of a text keeps its mark. Any other failure counts as a secret too.
  const byTemplatefile = `!can(templatefile("/dev/null\${substr(${text}, 0, 0)}", {}))`;

  if (version === undefined) return `try(${direct}, can(nonsensitive("")) ? ${byTemplatefile} : ${byNonsensitive})`;
  if (has({ name, version }, 'issensitive')) return direct;
  return has({ name, version }, 'strictNonsensitive') ? byNonsensitive : byTemplatefile;
}

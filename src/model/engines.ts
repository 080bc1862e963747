import { invalid } from './errors.js';
import type { EngineName } from './spec.js';

export interface EngineVersion {
  name: EngineName;
  version: string;
}

/** From the first version up to, but not including, the second. With no second, it has no end. */
type Span = readonly [from: string, until?: string];

/** All that differs between versions. An engine that a row leaves out never has that trait. */
const TRAITS = {
  /** Tempeh runs it. */
  supported: { tofu: ['1.6.0'], terraform: ['1.5.7'] },

  ephemeral: { tofu: ['1.11.0'], terraform: ['1.10.0'] },
  tofuFiles: { tofu: ['1.8.0'] },
  initJson: { tofu: ['1.7.0'], terraform: ['1.9.0'] },
  getJson: { tofu: ['1.7.0'] },
  /** `get` takes `-var-file`. `init` always has. */
  getVariables: { tofu: ['1.8.0'], terraform: ['1.15.0'] },
  issensitive: { tofu: ['1.7.0'], terraform: ['1.8.0'] },
  /** `nonsensitive` fails on a value that is not sensitive. */
  strictNonsensitive: { tofu: ['1.6.0', '1.7.0'], terraform: ['1.5.7', '1.7.0'] },
  /** An import's id in a JSON file is taken as it stands, and not as a template. */
  literalImportId: { terraform: ['1.5.7', '1.6.0'] },
  /** A destroy that forgets an object ends in an error, unless given `-suppress-forget-errors`. */
  forgettingFails: { tofu: ['1.12.0'] },

  // Faults that later versions mend.
  /** `issensitive` calls an unknown value plain, and the apply keeps that answer when the value turns out secret. */
  hastyIssensitive: { tofu: ['1.7.0', '1.11.0'], terraform: ['1.8.0', '1.10.0'] },
  /** It cannot read an import block in a JSON file. */
  jsonImportFails: { tofu: ['1.7.0', '1.7.2'] },
  /** It takes the opening of an ephemeral resource for a change, and so calls its own refresh-only plan invalid. */
  ephemeralRefreshFails: { tofu: ['1.11.0', '1.11.6'] },
  /** It refuses to apply a refresh-only plan in which outputs change and no resource does. */
  outputRefreshFails: { terraform: ['1.8.0', '1.10.0'] },
} as const satisfies Record<string, Partial<Record<EngineName, Span>>>;

export type Trait = keyof typeof TRAITS;

export const ENGINE_TITLES: Record<EngineName, string> = { tofu: 'OpenTofu', terraform: 'Terraform' };

/** Such as `OpenTofu 1.11.5`. */
export function titleOf({ name, version }: EngineVersion): string {
  return `${ENGINE_TITLES[name]} ${version}`;
}

/** A pre-release counts as its release. */
export function has({ name, version }: EngineVersion, trait: Trait): boolean {
  const spans: Partial<Record<EngineName, Span>> = TRAITS[trait];
  const span = spans[name];
  if (!span) return false;
  const [from, until] = span;
  return !isOlder(version, from) && (until === undefined || isOlder(version, until));
}

/** `where` is the program's path, if it has been found rather than asked for. */
export function requireSupported(engine: EngineVersion, where?: string): void {
  if (has(engine, 'supported')) return;
  const oldest = (name: EngineName) => titleOf({ name, version: TRAITS.supported[name][0] });
  throw invalid(
    `${titleOf(engine)}${where ? ` at ${where}` : ''} is too old. Tempeh runs ${oldest('terraform')} and later, and ` +
      `${oldest('tofu')} and later. ${where ? 'Upgrade it, or give' : 'Give'} a later version with --engine-version.`,
  );
}

/** Compares the first `parts` numbers. Two of them compare release series, such as 1.9 and 1.11. */
export function isOlder(version: string, than: string, parts = 3): boolean {
  const numbers = (text: string) => text.split('.', parts).map((part) => Number.parseInt(part, 10));
  const [own, other] = [numbers(version), numbers(than)];
  return (other.map((number, index) => (own[index] ?? 0) - number).find((difference) => difference !== 0) ?? 0) < 0;
}

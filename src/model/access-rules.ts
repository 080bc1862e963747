import type { Grant } from './access.js';

/** What the access file says. */
export interface AccessRules {
  /** The origin at which browsers and clients reach the server. */
  url: string | undefined;
  people: PeopleRules | undefined;
  /** In the file's order. */
  jobs: JobRule[];
}

export interface PeopleRules {
  issuer: string;
  clientId: string;
  /** `env:VAR` or `file:PATH`. A public client has none. */
  clientSecret: string | undefined;
  scopes: string[];
  nameClaim: string;
  groupsClaim: string;
  sessionMs: number;
  groups: Map<string, Grant[]>;
}

export interface JobRule {
  name: string;
  issuer: string;
  audience: string;
  /** Every claim must match one of its patterns. */
  claims: Map<string, string[]>;
  sessionMs: number;
  grants: Grant[];
}

export type Claims = Record<string, unknown>;

/** A claim's values as texts. One that is absent or an object has none. */
export function valuesOf(claims: Claims, name: string): string[] {
  const values = Object.hasOwn(claims, name) ? [claims[name]].flat() : [];
  return values.filter((value) => ['string', 'number', 'boolean'].includes(typeof value)).map(String);
}

/** `claims` have been verified as the issuer's own. */
export function matchesRule(rule: JobRule, claims: Claims): boolean {
  const fits = ([name, patterns]: [string, string[]]) =>
    valuesOf(claims, name).some((value) => patterns.some((pattern) => matchesGlob(pattern, value)));
  return claims.iss === rule.issuer && valuesOf(claims, 'aud').includes(rule.audience) && [...rule.claims].every(fits);
}

/** `*` stands for any text, and nothing else is special. A regular expression could take very long on a branch's name. */
export function matchesGlob(pattern: string, text: string): boolean {
  const [head = '', ...middle] = pattern.split('*');
  const tail = middle.pop();
  if (tail === undefined) return text === head;
  if (!text.startsWith(head)) return false;
  let from = head.length;
  for (const part of middle) {
    const found = text.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return text.slice(from).endsWith(tail);
}

export function grantsOfGroups({ groups }: PeopleRules, names: string[]): Grant[] {
  return [...groups].flatMap(([group, grants]) => (names.includes(group) ? grants : []));
}

export function allGrants({ people, jobs }: AccessRules): Grant[] {
  return [...(people?.groups.values() ?? []), ...jobs.map(({ grants }) => grants)].flat();
}

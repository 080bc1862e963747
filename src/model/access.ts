import { matchesLabels } from './names.js';

/** Each may do all that those before it may. */
export const ROLES = ['viewer', 'planner', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** A role over some of the fleet. */
export interface Grant {
  role: Role;
  /** It covers the instances that have all of these. With none it covers every instance, and the store as a whole. */
  labels: Record<string, string>;
  /** The only pools that it may send work to. Absent: any pool, or with labels only the default one. */
  pools?: string[] | undefined;
}

/** Someone whose identity the server has verified. */
export interface Caller {
  /** For the audit trail and for counting approvals. No two kinds of caller can have the same. */
  name: string;
  kind: 'token' | 'person' | 'job';
  grants: Grant[];
  expiresAt: string | null;
}

/** Who the library acts as. With direct access that is unverified, and all is allowed. */
export interface Identity extends Omit<Caller, 'kind'> {
  kind: Caller['kind'] | 'direct';
}

export const isAtLeast = (role: Role, least: Role): boolean => ROLES.indexOf(role) >= ROLES.indexOf(least);

export const isScoped = ({ labels }: Grant): boolean => Object.keys(labels).length > 0;

export const covers = (grant: Grant, labels: Record<string, string>): boolean => matchesLabels(labels, grant.labels);

export interface TokenOptions {
  /** Its identity in the audit trail. No two live tokens share one. */
  name: string;
  role: Role;
  /** It covers only the instances that have all of these. */
  labels?: Record<string, string> | undefined;
  /** The only pools that it may send work to. */
  pools?: string[] | undefined;
  /** A duration. `90d` by default. */
  expires?: string | undefined;
}

/** All about a token but its secret. */
export interface TokenSummary {
  name: string;
  role: Role;
  labels: Record<string, string>;
  pools: string[] | null;
  status: 'live' | 'expired';
  createdBy: string;
  createdAt: string;
  expiresAt: string;
}

export interface NewToken extends TokenSummary {
  /** It is not stored, so it cannot be shown again. */
  token: string;
}

/** A sign-in that has neither ended nor expired. */
export interface SessionSummary extends Pick<Caller, 'name' | 'kind'> {
  /** As the issuer gave them at the sign-in. Only a person has any. */
  groups: string[];
  createdAt: string;
  expiresAt: string;
}

/** A session's credential, and whom it lets in. */
export interface SignIn {
  token: string;
  identity: Caller;
}

export const hasExpired = ({ expiresAt }: Pick<Caller, 'expiresAt'>): boolean =>
  expiresAt !== null && !(Date.parse(expiresAt) > Date.now());

/** As in `operator on env=dev in pool eu`. */
export function describeGrant({ role, labels, pools }: Grant): string {
  const scope = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return [role, ...(scope.length > 0 ? ['on', ...scope] : []), ...(pools ? ['in pool', pools.join(' or ')] : [])].join(
    ' ',
  );
}

/** By its form alone. Tempeh's own credentials have no dot. */
export const isJwt = (credential: string): boolean => /^[\w-]+\.[\w-]+\.[\w-]*$/.test(credential);

/** Hides each token, session and JWT in a text, also where a message has cut one short. */
export const withoutTokens = (text: string): string =>
  text.replace(/tempeh_(?:token|session)_[\w-]{20,}|(?<![\w-])eyJ[\w-]{10,}\.[\w.-]+/g, '(token)');

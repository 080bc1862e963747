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

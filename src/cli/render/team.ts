import { describeGrant, type Identity, type SessionSummary, type TokenSummary } from '../../model/access.js';
import { table } from '../terminal.js';

const KINDS = {
  token: 'a token',
  person: 'signed in',
  job: 'a CI job',
  direct: 'direct access, so the name is unverified',
};

export const timeOf = (time: string): string => `${time.slice(0, 19)}Z`;
export const grantOf = ({ role, labels, pools }: TokenSummary): string =>
  describeGrant({ role, labels, pools: pools ?? undefined });

export function renderTokens(tokens: TokenSummary[]): string {
  if (tokens.length === 0) return 'No tokens. Make one with `tempeh token create NAME --role ROLE`.';
  const rows = tokens.map((one) => [one.name, grantOf(one), one.status, timeOf(one.expiresAt), one.createdBy]);
  return table([['NAME', 'GRANT', 'STATUS', 'EXPIRES', 'CREATED BY'], ...rows]);
}

export function renderSessions(sessions: SessionSummary[]): string {
  if (sessions.length === 0) return 'Nobody is signed in.';
  const rows = sessions.map((one) => [one.name, timeOf(one.createdAt), timeOf(one.expiresAt), one.groups.join(', ')]);
  return table([['NAME', 'SINCE', 'EXPIRES', 'GROUPS'], ...rows]);
}

export function renderIdentity({ name, kind, grants, expiresAt }: Identity): string {
  const until = expiresAt ? `, until ${timeOf(expiresAt)}` : '';
  return [`${name} (${KINDS[kind]}${until})`, ...grants.map((grant) => `  ${describeGrant(grant)}`)].join('\n');
}

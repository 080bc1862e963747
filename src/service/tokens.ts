import { describeGrant, hasExpired, type NewToken, type TokenOptions, type TokenSummary } from '../model/access.js';
import { formatDuration, parseDuration } from '../model/duration.js';
import { invalid, TempehError } from '../model/errors.js';
import { checkGrant } from '../model/grant.js';
import { checkName } from '../model/names.js';
import { addToken, readTokens, removeToken, type StoredToken } from '../store/tokens.js';
import { audited } from './audit/record.js';
import { warnOfGivenApprovals } from './given-approvals.js';
import type { Session } from './session.js';

const DEFAULT_LIFE = '90d';

export async function createToken(session: Session, options: TokenOptions): Promise<NewToken> {
  const name = checkTokenName(options.name);
  const grant = checkGrant(options);
  const lifeMs = parseDuration(options.expires ?? DEFAULT_LIFE, 'expiry');
  const detail = `${name}, ${describeGrant(grant)}, for ${formatDuration(lifeMs)}`;
  return audited(session, { action: 'token create', detail }, async () => {
    const now = Date.now();
    const [createdAt, expiresAt] = [new Date(now).toISOString(), new Date(now + lifeMs).toISOString()];
    const added = await addToken(session.store, { name, grant, createdBy: session.by, createdAt, expiresAt });
    if (added) return { token: added.token, ...summaryOf(added.stored) };
    throw new TempehError(
      'refused',
      `There is a token named ${name} already. Choose another name, or first run \`tempeh token revoke ${name}\`.`,
    );
  });
}

export async function listTokens({ store, notice }: Session): Promise<TokenSummary[]> {
  const tellOfDamage = (name: string) =>
    notice(`The token ${name} is damaged, and lets nobody in. \`tempeh token revoke ${name}\` frees its name.`);
  return (await readTokens(store, tellOfDamage)).map(summaryOf);
}

export async function revokeToken(session: Session, name: string): Promise<void> {
  checkTokenName(name);
  await audited(session, { action: 'token revoke', detail: name, urgent: true }, async () => {
    if (!(await removeToken(session.store, name, session.by)))
      throw invalid(`There is no token named ${name}. \`tempeh token list\` shows those that exist.`);
  });
  await warnOfGivenApprovals(session, name);
}

/** Someone may paste a token where a name belongs, and neither an error nor the audit trail may repeat it. */
export function refuseCredential(name: string, command: 'token' | 'session'): void {
  if (/tempeh_(token|session)_/.test(name))
    throw invalid(`That is a token, not a name. \`tempeh ${command} list\` shows the names.`);
}

function checkTokenName(name: string): string {
  refuseCredential(name, 'token');
  return checkName(name, 'token name');
}

function summaryOf({ name, grant, createdBy, createdAt, expiresAt }: StoredToken): TokenSummary {
  const { role, labels, pools = null } = grant;
  const status = hasExpired({ expiresAt }) ? 'expired' : 'live';
  return { name, role, labels, pools, status, createdBy, createdAt, expiresAt };
}

import type { SessionSummary } from '../model/access.js';
import { each } from '../model/each.js';
import { invalid } from '../model/errors.js';
import { quoted } from '../model/names.js';
import { endSession, readSessions } from '../store/sessions.js';
import { readToken } from '../store/tokens.js';
import { audited } from './audit/record.js';
import { warnOfGivenApprovals } from './given-approvals.js';
import type { Session } from './session.js';
import { refuseCredential } from './tokens.js';

export async function listSessions({ store }: Session): Promise<SessionSummary[]> {
  const live = await each(await readSessions(store), async (one) => {
    const { challenge, holder } = one;
    return challenge || (holder.kind === 'token' && !(await readToken(store, holder.token))) ? [] : [one];
  });
  return live.flat().map(({ holder, createdAt, expiresAt }) => {
    const groups = holder.kind === 'person' ? holder.groups : [];
    return { name: holder.name, kind: holder.kind, groups, createdAt, expiresAt };
  });
}

export async function endSessions(session: Session, name: string): Promise<{ ended: number }> {
  refuseCredential(name, 'session');
  const { store } = session;
  return audited(session, { action: 'session end', detail: name.slice(0, 200), urgent: true }, async () => {
    const theirs = (await readSessions(store)).filter(({ holder }) => holder.name === name);
    await each(theirs, (one) => endSession(store, one));
    // Someone who has signed out may have approvals too.
    await warnOfGivenApprovals(session, name);
    if (theirs.length === 0)
      throw invalid(`${quoted(name)} has no session. Give the whole name, as \`tempeh session list\` shows it.`);
    return { ended: theirs.length };
  });
}

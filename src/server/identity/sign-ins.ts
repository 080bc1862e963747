import { calculatePKCECodeChallenge } from 'openid-client';
import type { SignIn } from '../../model/access.js';
import { valuesOf } from '../../model/access-rules.js';
import { type AuditFacts, SUCCEEDED } from '../../model/audit.js';
import { invalid, messageOf, TempehError } from '../../model/errors.js';
import { newId } from '../../service/ids.js';
import { addNote } from '../../store/audit.js';
import { addSession, endSession, findSession, type Holder } from '../../store/sessions.js';
import type { Store } from '../../store/store.js';
import type { AccessFile } from './access-file.js';
import type { Callers } from './callers.js';
import { peopleOf } from './people.js';

/** The CLI is waiting for its code, and trades it at once. Servers' clocks may differ a little. */
const CODE_MS = 2 * 60_000;
/** Which run of a job it was, and who set it off, on GitHub and GitLab. Its subject tells neither. */
const RUN_CLAIMS = ['run_id', 'actor', 'job_id', 'user_login'];

/** Opens and ends sessions, and notes both in the audit trail. */
export class SignIns {
  constructor(
    private readonly store: Store,
    private readonly access: AccessFile,
    private readonly callers: Callers,
    private readonly log: (text: string) => void,
  ) {}

  /** A job's session outlasts its token. Any other ends with the token, and no session opens another. */
  async withToken(credential: string, longestMs = Infinity): Promise<SignIn> {
    const { holder, expiresAt, sessionMs, isSession } = await this.callers.prove(credential);
    if (isSession) throw invalid('That is a session, which cannot open another. Give a token, or sign in again.');
    const expiresMs = sessionMs ? Date.now() + sessionMs : Math.min(Date.parse(expiresAt), Date.now() + longestMs);
    return this.#open(holder, expiresMs);
  }

  async asPerson(person: Holder): Promise<SignIn> {
    await this.#requireGrant(person);
    return this.#open(person, Date.now() + peopleOf(await this.access.rules()).sessionMs);
  }

  /** It goes to the CLI through the browser's address bar, so it is of no use without the challenge's verifier. */
  async codeFor(person: Holder, challenge: string): Promise<string> {
    await this.#requireGrant(person);
    return (await addSession(this.store, { holder: person, challenge }, Date.now() + CODE_MS)).credential;
  }

  async withCode(code: string, verifier: string): Promise<SignIn> {
    const waiting = await findSession(this.store, code);
    if (waiting?.challenge === (await calculatePKCECodeChallenge(verifier)) && (await endSession(this.store, waiting)))
      return this.asPerson(waiting.holder);
    throw new TempehError('unauthenticated', "The sign-in's code is wrong, used or too old. Run `tempeh login` again.");
  }

  /** It needs no grant, so it works while the access file is broken. False if the credential is no live session. */
  async end(credential: string): Promise<boolean> {
    const session = await findSession(this.store, credential);
    if (!session || !(await endSession(this.store, session))) return false;
    this.callers.forget(credential);
    await this.#note('logout', session.holder, SUCCEEDED).catch((error) =>
      this.log(`The audit trail lacks a note of a sign-out. ${messageOf(error)}`),
    );
    return true;
  }

  async #open(holder: Holder, expiresMs: number): Promise<SignIn> {
    const identity = await this.callers.callerOf({ holder, expiresAt: new Date(expiresMs).toISOString() });
    const { credential } = await addSession(this.store, { holder }, expiresMs);
    const run = RUN_CLAIMS.flatMap((name) =>
      (holder.kind === 'job' ? valuesOf(holder.claims, name) : []).map((value) => `${name} ${value}`),
    );
    // If this fails, nobody gets the credential.
    await this.#note('login', holder, { ...SUCCEEDED, detail: [...run, `until ${identity.expiresAt}`].join(', ') });
    return { token: credential, identity };
  }

  async #requireGrant(person: Holder): Promise<void> {
    if ((await this.callers.grantsOf(person)).length > 0) return;
    const hasGroups = person.kind === 'person' && person.groups.length > 0;
    const message = hasGroups
      ? `${person.name} is in no group that the server's access file names. Ask an administrator.`
      : `The issuer gave no groups for ${person.name}. An administrator can check groupsClaim and scopes in the access file.`;
    await this.#note('login', person, { outcome: 'refused', result: 'refused', message });
    throw new TempehError('forbidden', message);
  }

  #note(action: string, { name }: Holder, facts: AuditFacts): Promise<void> {
    return addNote(this.store, {
      ...facts,
      id: newId(),
      from: 'caller',
      at: new Date().toISOString(),
      by: name,
      action,
    });
  }
}

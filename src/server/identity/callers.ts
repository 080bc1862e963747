import { type Caller, type Grant, hasExpired, isJwt } from '../../model/access.js';
import { grantsOfGroups, matchesRule } from '../../model/access-rules.js';
import { TempehError } from '../../model/errors.js';
import { hashOf, placeOf } from '../../store/credentials.js';
import { findSession, type Holder } from '../../store/sessions.js';
import type { Store } from '../../store/store.js';
import { findToken, readToken } from '../../store/tokens.js';
import type { AccessFile } from './access-file.js';
import type { Issuers } from './issuers.js';
import { verifyJob } from './jobs.js';
import { FRESH_MS, Recent } from './recent.js';

/** A platform's token is under 2 KiB. */
export const LONGEST_CREDENTIAL = 8192;

/** What a credential proves. */
export interface Proof {
  holder: Holder;
  expiresAt: string;
  /** A token's own, which spares a second read. */
  grants?: Grant[];
  /** How long a job's session lasts. */
  sessionMs?: number;
  isSession?: true;
}

const refused = (message: string) => new TempehError('unauthenticated', message);
const unknown = () =>
  refused('The token is wrong, or has been revoked. Check it, or ask an administrator for another.');
const ended = () => refused('The session has ended or expired. Sign in again.');

/** Tells whose a credential is, and what they may do now. */
export class Callers {
  /** Refusals too, so that a revoked token which is still in use costs no more than a live one. */
  readonly #recent = new Recent<Caller | TempehError>(FRESH_MS);

  constructor(
    private readonly store: Store,
    private readonly access: AccessFile,
    private readonly issuers: Issuers,
  ) {}

  async authenticate(credential: string): Promise<Caller> {
    // What cannot be a credential takes no room from those that are.
    if (!this.#kindOf(credential)) throw unknown();
    const caller = await this.#recent.get(hashOf(credential), () =>
      this.prove(credential)
        .then((proof) => this.callerOf(proof))
        .catch((error) =>
          error instanceof TempehError && error.code === 'unauthenticated' ? error : Promise.reject(error),
        ),
    );
    // A new error each time, since the audit trail tells errors apart by identity.
    if (caller instanceof TempehError) throw refused(caller.message);
    if (hasExpired(caller)) throw refused('The token or session has expired.');
    return caller;
  }

  forget(credential: string): void {
    this.#recent.forget(hashOf(credential));
  }

  async prove(credential: string): Promise<Proof> {
    const kind = this.#kindOf(credential);
    if (kind === 'job') {
      const { rule, ...job } = await verifyJob(credential, (await this.access.rules()).jobs, this.issuers);
      return { ...job, sessionMs: rule.sessionMs };
    }
    if (kind === 'session') {
      const session = await findSession(this.store, credential);
      if (!session || session.challenge) throw ended();
      return { holder: session.holder, expiresAt: session.expiresAt, isSession: true };
    }
    const token = await findToken(this.store, credential);
    if (!token) throw unknown();
    const { name, revision, grant, expiresAt } = token;
    if (hasExpired(token)) throw refused(`The token ${name} has expired. Ask an administrator for a new one.`);
    return { holder: { kind: 'token', name, token: { name, revision } }, expiresAt, grants: [grant] };
  }

  async callerOf({ holder, expiresAt, grants: known }: Proof): Promise<Caller> {
    const grants = known ?? (await this.grantsOf(holder));
    if (grants.length > 0) return { name: holder.name, kind: holder.kind, grants, expiresAt };
    throw holder.kind === 'token' ? unknown() : refused(`The server's access file no longer lets ${holder.name} in.`);
  }

  async grantsOf(holder: Holder): Promise<Grant[]> {
    if (holder.kind === 'token') {
      const token = await readToken(this.store, holder.token);
      return token ? [token.grant] : [];
    }
    const { people, jobs } = await this.access.rules();
    if (holder.kind === 'person') return people?.issuer === holder.issuer ? grantsOfGroups(people, holder.groups) : [];
    // The first rule that matches decides, also where it has been put in since the session began.
    const rule = jobs.find((one) => matchesRule(one, holder.claims));
    return rule?.name === holder.rule ? rule.grants : [];
  }

  #kindOf(credential: string): 'token' | 'session' | 'job' | undefined {
    if (credential.length > LONGEST_CREDENTIAL) return undefined;
    if (isJwt(credential)) return 'job';
    return (['token', 'session'] as const).find((kind) => placeOf(this.store, kind, credential));
  }
}

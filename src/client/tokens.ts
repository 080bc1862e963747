import type { NewToken, SessionSummary, TokenOptions, TokenSummary } from '../model/access.js';
import { invalid } from '../model/errors.js';
import type { ReasonOption } from '../model/options.js';
import type { Connection } from './connection.js';

/** What callers of `tempeh serve` present: `tempeh.tokens`. The store has only their hashes. */
export class Tokens {
  readonly #to: Connection;

  /** @internal */
  constructor(connection: Connection) {
    this.#to = connection;
  }

  /** The result is the only place that has the token. */
  async create(name: string, options: Omit<TokenOptions, 'name'> & ReasonOption): Promise<NewToken> {
    this.#to.checkOptions('tokens.create', options ?? {});
    const { reason, ...token } = options ?? {};
    return this.#to.backend.because(reason).createToken({ ...token, name: checkText('tokens.create', name) });
  }

  /** By name, expired ones included. */
  list(): Promise<TokenSummary[]> {
    return this.#to.backend.listTokens();
  }

  /** Servers refuse the token within seconds. Its name may then be used again. */
  async revoke(name: string, options: ReasonOption = {}): Promise<void> {
    this.#to.checkOptions('tokens.revoke', options);
    return this.#to.backend.because(options.reason).revokeToken(checkText('tokens.revoke', name));
  }
}

/** Who is signed in to `tempeh serve`: `tempeh.sessions`. */
export class Sessions {
  readonly #to: Connection;

  /** @internal */
  constructor(connection: Connection) {
    this.#to = connection;
  }

  /** Oldest first. */
  list(): Promise<SessionSummary[]> {
    return this.#to.backend.listSessions();
  }

  /** Ends every session of one person, job or token. They may sign in again. */
  async end(name: string, options: ReasonOption = {}): Promise<{ ended: number }> {
    this.#to.checkOptions('sessions.end', options);
    return this.#to.backend.because(options.reason).endSessions(checkText('sessions.end', name));
  }
}

function checkText(call: string, name: unknown): string {
  if (typeof name === 'string') return name;
  throw invalid(`${call}() takes a name first, as a string.`);
}

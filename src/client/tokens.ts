import type { NewToken, TokenOptions, TokenSummary } from '../model/access.js';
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
    return this.#to.backend.because(reason).createToken({ ...token, name: checkText('create', name) });
  }

  /** By name, expired ones included. */
  list(): Promise<TokenSummary[]> {
    return this.#to.backend.listTokens();
  }

  /** Servers refuse the token within seconds. Its name may then be used again. */
  async revoke(name: string, options: ReasonOption = {}): Promise<void> {
    this.#to.checkOptions('tokens.revoke', options);
    return this.#to.backend.because(options.reason).revokeToken(checkText('revoke', name));
  }
}

function checkText(call: string, name: unknown): string {
  if (typeof name === 'string') return name;
  throw invalid(`tokens.${call}() takes the token's name first, as a string.`);
}

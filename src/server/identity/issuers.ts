import { createRemoteJWKSet, type JWTVerifyGetKey, customFetch as joseFetch } from 'jose';
import * as oidc from 'openid-client';
import { errnoOf, TempehError } from '../../model/errors.js';
import { isConfidential, isLoopback } from '../../model/web-address.js';
import type { Fetcher } from '../../service/fetch.js';
import { Recent } from './recent.js';

/** A caller waits this long at most for each request to an issuer. */
const TIMEOUT_MS = 10_000;
/** An issuer is asked for its keys or its metadata at most this often, whatever callers send and whatever it answers. */
const QUIET_MS = 10_000;
/** A key that an issuer has withdrawn is still trusted for this long. */
const TRUSTED_MS = 10 * 60_000;

export interface Issuer {
  metadata: oidc.ServerMetadata;
  keys: JWTVerifyGetKey;
  fetch(url: string, init: object): Promise<Response>;
}

type Reply = { status: number; headers: [string, string][]; text: string } | { failure: TempehError };

/** The server's only way out to issuers. Callers name only those that the access file does. */
export class Issuers {
  readonly #discovered = new Recent<Issuer>(TRUSTED_MS);
  readonly #documents = new Recent<Reply>(QUIET_MS);
  readonly #logged = new Recent<void>(60_000);

  constructor(
    private readonly fetcher: Fetcher,
    private readonly log: (text: string) => void,
  ) {}

  /** Throws `unavailable`, and so do its keys and its `fetch`. */
  get(issuer: string): Promise<Issuer> {
    return this.#discovered.get(issuer, () => this.#discover(issuer));
  }

  /** The cause may tell of the server's network, so it goes only to the log. */
  unavailable(issuer: string, cause: string): TempehError {
    void this.#logged.get(issuer + cause, async () => this.log(`The issuer ${issuer} cannot be used: ${cause}.`));
    return new TempehError(
      'unavailable',
      `The server cannot use the issuer ${issuer}. Try again, or look in the server's log.`,
    );
  }

  async #discover(issuer: string): Promise<Issuer> {
    const isLocal = isLoopback(new URL(issuer));
    const send = (url: string, init: object) => this.#send(issuer, url, init);
    const direct = async (url: string, init: object) => responseOf(await send(url, init));
    const shared = async (url: string, init: object) =>
      responseOf(await this.#documents.get(url, () => send(url, init)));
    const options = { [oidc.customFetch]: shared, execute: isLocal ? [oidc.allowInsecureRequests] : [] };
    const config = await oidc.discovery(new URL(issuer), 'tempeh', undefined, undefined, options).catch((error) => {
      if (error.cause instanceof TempehError) throw error.cause;
      throw this.unavailable(issuer, `its /.well-known/openid-configuration does not fit (${error.message})`);
    });
    const metadata: oidc.ServerMetadata = config.serverMetadata();
    if (metadata.issuer !== issuer)
      throw this.unavailable(
        issuer,
        `it calls itself ${JSON.stringify(metadata.issuer)}, and the access file must do so too`,
      );
    const { jwks_uri: keysUrl, authorization_endpoint, token_endpoint, userinfo_endpoint } = metadata;
    const isSafe = (url: string) =>
      URL.canParse(url) && (isLocal ? isConfidential(new URL(url)) : url.startsWith('https://'));
    if (
      !keysUrl ||
      [keysUrl, authorization_endpoint, token_endpoint, userinfo_endpoint].some((url) => url && !isSafe(url))
    )
      throw this.unavailable(issuer, 'its metadata has no jwks_uri, or an address that is not https');
    const keys = createRemoteJWKSet(new URL(keysUrl), {
      [joseFetch]: shared,
      cooldownDuration: QUIET_MS,
      cacheMaxAge: TRUSTED_MS,
    });
    return { metadata, keys, fetch: (url, init) => (url === new URL(keysUrl).href ? shared : direct)(url, init) };
  }

  async #send(issuer: string, url: string, init: object): Promise<Reply> {
    try {
      const answer = await this.fetcher.fetch(url, {
        ...init,
        redirect: 'manual',
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      return { status: answer.status, headers: [...answer.headers], text: await answer.text() };
    } catch (error) {
      const { name, cause } = error as Error;
      const why = error instanceof TempehError ? error.message : (errnoOf(cause) ?? name);
      const proxy = this.fetcher.latest?.proxy;
      const way = proxy ? ` through the proxy ${proxy.origin}` : '';
      return { failure: this.unavailable(issuer, `${new URL(url).host} cannot be reached${way} (${why})`) };
    }
  }
}

function responseOf(reply: Reply): Response {
  if ('failure' in reply) throw reply.failure;
  return new Response(reply.text || null, reply);
}

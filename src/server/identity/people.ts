import * as oidc from 'openid-client';
import { readClientSecret } from '../../formats/access.js';
import { type AccessRules, type Claims, type PeopleRules, valuesOf } from '../../model/access-rules.js';
import { TempehError } from '../../model/errors.js';
import { isLoopback } from '../../model/web-address.js';
import type { Holder } from '../../store/sessions.js';
import type { Issuers } from './issuers.js';
import { personName } from './names.js';

/** Register the server's `url` with this path at the issuer. */
export const CALLBACK_PATH = '/api/v1/auth/callback';

/** What ties the issuer's answer to the browser that asked. That browser keeps it, so any server can take the answer. */
export interface Checks {
  state: string;
  nonce: string;
  verifier: string;
}

const refused = (why: string) => new TempehError('unauthenticated', `The sign-in failed: ${why}.`);

export function peopleOf({ url, people }: AccessRules): PeopleRules & { url: string } {
  if (url && people) return { ...people, url };
  throw new TempehError('refused', 'This server signs no people in. Ask an administrator for a token.');
}

/** The authorization code flow of OpenID Connect. */
export class People {
  constructor(
    private readonly issuers: Issuers,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Where to send the browser. */
  async begin(rules: AccessRules): Promise<{ location: string; checks: Checks }> {
    const people = peopleOf(rules);
    const checks = { state: oidc.randomState(), nonce: oidc.randomNonce(), verifier: oidc.randomPKCECodeVerifier() };
    const { href } = oidc.buildAuthorizationUrl(await this.#client(people), {
      redirect_uri: people.url + CALLBACK_PATH,
      scope: people.scopes.join(' '),
      state: checks.state,
      nonce: checks.nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(checks.verifier),
      code_challenge_method: 'S256',
    });
    return { location: href, checks };
  }

  /** `query` is what the browser came back with. */
  async finish(rules: AccessRules, query: string, checks: Checks): Promise<Holder> {
    const people = peopleOf(rules);
    const { issuer, nameClaim, groupsClaim } = people;
    const client = await this.#client(people);
    const tokens = await oidc
      .authorizationCodeGrant(client, new URL(`${people.url}${CALLBACK_PATH}?${query}`), {
        expectedState: checks.state,
        expectedNonce: checks.nonce,
        pkceCodeVerifier: checks.verifier,
      })
      .catch(explain);
    const signed = tokens.claims() as oidc.IDToken;
    // Many issuers keep all but the subject out of the ID token.
    const isWhole = groupsClaim in signed && hasName(signed, nameClaim);
    const asked: Claims =
      isWhole || !client.serverMetadata().userinfo_endpoint
        ? {}
        : await oidc.fetchUserInfo(client, tokens.access_token, signed.sub).catch(explain);
    const name = nameIn(hasName(signed, nameClaim) || !(nameClaim in asked) ? signed : asked, nameClaim);
    return { kind: 'person', name, issuer, groups: valuesOf(groupsClaim in signed ? signed : asked, groupsClaim) };
  }

  async #client(people: PeopleRules): Promise<oidc.Configuration> {
    const { metadata, fetch } = await this.issuers.get(people.issuer);
    if (!metadata.authorization_endpoint || !metadata.token_endpoint)
      throw this.issuers.unavailable(people.issuer, 'it has no endpoints for signing people in');
    const secret = await readClientSecret(people, this.env).catch((error) => {
      throw this.issuers.unavailable(people.issuer, error.message.replace(/\.$/, ''));
    });
    // Issuers disagree on how a secret is encoded in a header.
    const inBody = metadata.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    const proof = secret ? (inBody ? oidc.ClientSecretPost : oidc.ClientSecretBasic)(secret) : oidc.None();
    const client = new oidc.Configuration(metadata, people.clientId, undefined, proof);
    client[oidc.customFetch] = fetch;
    if (isLoopback(new URL(people.issuer))) oidc.allowInsecureRequests(client);
    oidc.enableNonRepudiationChecks(client);
    return client;
  }
}

const hasName = (claims: Claims, claim: string) => claim in claims && (claim !== 'email' || 'email_verified' in claims);

function nameIn(claims: Claims, claim: string): string {
  const name = claims[claim];
  if (typeof name !== 'string' || !name.trim())
    throw refused(`the issuer gave no ${claim} claim. An administrator can set nameClaim or scopes in the access file`);
  if (claim !== 'email') return personName(name);
  if (valuesOf(claims, 'email_verified').join() !== 'true')
    throw refused('the issuer has not verified your email address');
  // Only ASCII: the lower case of some other letters is an ASCII one, which would be someone else's address.
  return personName(name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
}

/** Of what the issuer or the browser sent, only a standard error code is repeated. */
function explain(error: Error & { error?: unknown; code?: unknown }): never {
  if (error.cause instanceof TempehError) throw error.cause;
  if (error.error === 'invalid_client' || error instanceof oidc.WWWAuthenticateChallengeError)
    throw refused("the issuer does not accept the server's clientId and clientSecret");
  if (typeof error.error === 'string' && /^[a-z_]{1,40}$/.test(error.error))
    throw refused(`the issuer says ${error.error}`);
  throw refused(
    `the issuer's answer did not pass its checks (${error instanceof oidc.ClientError ? error.code : error.name})`,
  );
}

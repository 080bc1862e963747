import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from 'jose';
// @ts-expect-error It ships no types.
import Provider from 'oidc-provider';
import { listen } from './http-proxy.js';

export const CLIENT = { id: 'tempeh', secret: 'the client secret: 100%' };

/** Claims by the name that is typed at the sign-in. A test may change them. */
export type Accounts = Record<string, Record<string, unknown>>;

/** A real OpenID Connect issuer on loopback. It also signs tokens for jobs, as a CI platform's does. */
export async function startIssuer(redirectUris: string[] = [], accounts: Accounts = {}) {
  const server = createServer();
  const url = `http://127.0.0.1:${await listen(server)}`;
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const client = { client_id: CLIENT.id, client_secret: CLIENT.secret, redirect_uris: redirectUris };
  const provider = new Provider(url, {
    clients: redirectUris.length > 0 ? [client] : [],
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: 'first' }] },
    claims: { email: ['email', 'email_verified'], profile: ['preferred_username', 'groups'] },
    cookies: { keys: ['for tests'] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_: unknown, sub: string) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  const issuer = {
    url,
    /** The path of each request. */
    asked: [] as string[],
    isDown: false,
    /** It lasts five minutes, unless `claims` say otherwise. */
    jobToken: (claims: JWTPayload, header = {}, key: Parameters<SignJWT['sign']>[0] = privateKey) =>
      new SignJWT({ iss: url, aud: 'tempeh-ci', exp: Math.floor(Date.now() / 1000) + 300, ...claims })
        .setProtectedHeader({ alg: 'RS256', kid: 'first', ...header })
        .sign(key),
  };
  const answer = provider.callback();
  server.on('request', async (request, response) => {
    issuer.asked.push(request.url?.split('?')[0] ?? '');
    if (issuer.isDown) return void response.writeHead(503).end();
    if (!request.url?.startsWith('/interaction/')) return answer(request, response);
    // In place of a form, the browser names its user in a header.
    const accountId = String(request.headers['x-account']);
    if (!accounts[accountId]) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
    grant.addOIDCScope('openid email profile');
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  return issuer;
}

/** Keeps cookies and follows redirects, for one account. */
export function browserOf(account: string) {
  const cookies = new Map<string, string>();
  async function step(url: string, init: RequestInit = {}): Promise<Response> {
    const cookie = [...cookies].map(([name, value]) => `${name}=${value}`).join('; ');
    const response = await fetch(url, {
      ...init,
      redirect: 'manual',
      headers: { cookie, 'x-account': account, ...init.headers },
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name = '', value] = /^([^=]+)=([^;]*)/.exec(line) ?? [];
      if (value) cookies.set(name, value);
      else cookies.delete(name);
    }
    return response;
  }
  /** Gives the last address, which it does not open if `stopAt` is a part of it. */
  async function follow(url: string, stopAt?: string): Promise<string> {
    if (stopAt && url.includes(stopAt)) return url;
    const location = (await step(url)).headers.get('location');
    return location ? follow(new URL(location, url).href, stopAt) : url;
  }
  return { cookies, step, follow };
}

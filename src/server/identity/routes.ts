import * as z from 'zod';
import { TempehError } from '../../model/errors.js';
import { credentialIn } from '../credential.js';
import { type OpenCall, openRoute } from '../route.js';
import { strict, text } from '../schemas/common.js';
import { addressOf } from './address.js';
import { beginSignIn, destination, finishSignIn, forPeople, keepInCookie } from './browser-flow.js';
import { LONGEST_CREDENTIAL } from './callers.js';
import { cookieWriter } from './cookies.js';
import { asOwner } from './owner.js';
import { CALLBACK_PATH } from './people.js';
import type { SignIns } from './sign-ins.js';

/** Of a cookie that a pasted token opens. */
const COOKIE_MS = 12 * 3_600_000;

const withToken = strict({ token: z.string().max(LONGEST_CREDENTIAL).describe("A Tempeh token, or a CI job's JWT") });

function attempt<T>({ server, request }: OpenCall, signIn: (signIns: SignIns) => Promise<T>): Promise<T> {
  const { wrongTokens, signIns } = server.identities.signing;
  return wrongTokens.counting(addressOf(request), () => signIn(signIns));
}

export const identityRoutes = [
  openRoute({
    method: 'GET',
    path: '/api/v1/auth/methods',
    summary: 'The ways to sign in',
    returns: '`{token, people, link, url}`: whether each way is open, and the address at which people sign in',
    rule: 'anyone',
    async handle({ server }) {
      const { access, owner } = server.identities.signing;
      const { people, url = null } = await access.lastSound();
      return { token: true, people: people !== undefined, link: owner !== undefined, url };
    },
  }),
  openRoute({
    method: 'GET',
    path: '/api/v1/auth/login',
    summary: "Begin a person's sign-in, in a browser",
    returns: 'A redirect to the issuer',
    rule: 'anyone',
    query: destination,
    handle: forPeople(beginSignIn),
  }),
  openRoute({
    method: 'GET',
    path: CALLBACK_PATH,
    summary: 'Where the issuer sends the browser back to',
    returns: 'A redirect to `next` with a session in a cookie, or to the CLI with a code',
    rule: 'anyone',
    query: z.object({ state: text }),
    handle: forPeople(finishSignIn),
  }),
  openRoute({
    method: 'POST',
    path: '/api/v1/auth/code',
    summary: "Trade the CLI's code for a session, once",
    returns: '`{token, identity}`',
    rule: 'anyone',
    body: strict({ code: text, verifier: text.min(43) }),
    handle: (call) => attempt(call, (signIns) => signIns.withCode(call.body.code, call.body.verifier)),
  }),
  openRoute({
    method: 'POST',
    path: '/api/v1/auth/token',
    summary: 'Trade a token for a session',
    returns: '`{token, identity}`',
    rule: 'anyone',
    body: withToken,
    handle: (call) => attempt(call, (signIns) => signIns.withToken(call.body.token.trim())),
  }),
  openRoute({
    method: 'POST',
    path: '/api/v1/auth/cookie',
    summary: 'Trade a token for a session in a cookie',
    returns: 'As `tempeh whoami --json`',
    rule: 'anyone',
    body: withToken,
    async handle(call) {
      const signIn = await attempt(call, (signIns) => signIns.withToken(call.body.token.trim(), COOKIE_MS));
      await keepInCookie(call, signIn);
      return signIn.identity;
    },
  }),
  // It takes no other token, or a link from anyone could sign its reader in under the sender's name.
  openRoute({
    method: 'POST',
    path: '/api/v1/auth/link',
    summary: 'Sign in with the link that `tempeh dev` has printed',
    returns: 'As `tempeh whoami --json`',
    rule: 'anyone',
    body: strict({ token: text }),
    async handle({ server: { identities }, body: { token }, reply }) {
      const owner = asOwner(identities.signing.owner, token);
      if (!owner)
        throw new TempehError('unauthenticated', 'This link has ended. `tempeh dev` prints a new one at each start.');
      cookieWriter(reply, await identities.publicUrl()).set('session', token, COOKIE_MS);
      return owner;
    },
  }),
  // A session that lets nobody in just now can still be ended, so this asks for no grant.
  openRoute({
    method: 'POST',
    path: '/api/v1/auth/logout',
    summary: 'End the session in the Authorization header or the cookie',
    returns: '`{ended}`, which is false if that was no live session',
    rule: 'anyone',
    async handle({ server: { identities }, request, reply }) {
      const publicUrl = await identities.publicUrl();
      const ended = await identities.signing.signIns.end(credentialIn(request, false, publicUrl) ?? '');
      if (!request.headers.authorization) cookieWriter(reply, publicUrl).clear('session');
      return { ended };
    },
  }),
];

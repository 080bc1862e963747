import * as z from 'zod';
import type { SignIn } from '../../model/access.js';
import { invalid, TempehError } from '../../model/errors.js';
import { statusOf } from '../errors.js';
import type { OpenCall } from '../route.js';
import { addressOf } from './address.js';
import { cookieWriter, readCookie } from './cookies.js';
import { peopleOf } from './people.js';

// The way of a person's browser: here, to the issuer, back here, and then to a page of this server or to the CLI.

const SIGN_IN_MS = 10 * 60_000;

const random = z.string().regex(/^[\w-]{43,128}$/);

/** Where the browser goes in the end. The last three come together, from `tempeh login`. */
export const destination = z.strictObject({
  next: z.string().max(1000).optional().describe('A path on this server'),
  port: z.coerce.number().pipe(z.int().min(1024).max(65_535)).optional().describe('Where the CLI listens on 127.0.0.1'),
  challenge: random.optional().describe("The CLI's PKCE challenge, by S256"),
  state: random.optional().describe('It goes back to the CLI'),
});
type Destination = z.infer<typeof destination>;

/** The cookie is the browser's own, so it proves nothing, and is checked like any other input. */
const pendingSchema = z.object({
  checks: z.object({ state: random, nonce: random, verifier: random }),
  to: destination,
});

export async function beginSignIn({ server, query: to, reply }: OpenCall<Destination>): Promise<void> {
  const { access, people } = server.identities.signing;
  const rules = await access.rules();
  const { url } = peopleOf(rules);
  addressOfDestination(to, url);
  const { location, checks } = await people.begin(rules);
  const pending = Buffer.from(JSON.stringify({ checks, to })).toString('base64url');
  cookieWriter(reply, url).set('sign-in', pending, SIGN_IN_MS);
  reply.redirect(location);
}

export async function finishSignIn(call: OpenCall<{ state: string }>): Promise<void> {
  const { server, query, request, reply } = call;
  const { access, people, signIns, failedSignIns } = server.identities.signing;
  const rules = await access.rules();
  const { url } = peopleOf(rules);
  const pending = parsePending(readCookie(request, 'sign-in', url));
  if (pending?.checks.state !== query.state)
    throw invalid(`This sign-in is too old, or was begun in another browser or tab. Start again at ${url}.`);
  cookieWriter(reply, url).clear('sign-in');

  const { checks, to } = pending;
  const address = addressOfDestination(to, url);
  const answer = request.url.slice(request.url.indexOf('?') + 1);
  const person = failedSignIns.limiting(addressOf(request), () => people.finish(rules, answer, checks));
  const { challenge, state = '' } = to;
  if (!challenge) {
    await keepInCookie(call, await signIns.asPerson(await person));
    return void reply.redirect(address);
  }
  const outcome = await person
    .then(async (holder) => ({ code: await signIns.codeFor(holder, challenge) }))
    .catch((error) => {
      if (!(error instanceof TempehError)) throw error;
      return { error: error.code, error_description: error.message };
    });
  reply.redirect(`${address}?${new URLSearchParams({ ...outcome, state, iss: url })}`);
}

/** It ends the session that the cookie held before, which nobody could sign out of any more. */
export async function keepInCookie({ server, request, reply }: OpenCall, { token, identity }: SignIn): Promise<void> {
  const publicUrl = await server.identities.publicUrl();
  const earlier = readCookie(request, 'session', publicUrl);
  if (earlier) await server.identities.signing.signIns.end(earlier);
  cookieWriter(reply, publicUrl).set('session', token, Date.parse(identity.expiresAt ?? '') - Date.now());
}

/** A person reads what goes wrong on these routes, so it is plain text. */
export function forPeople<Query>(step: (call: OpenCall<Query>) => Promise<void>) {
  return async (call: OpenCall<Query>) => {
    await step(call).catch((error) => {
      if (!(error instanceof TempehError)) throw error;
      call.reply.code(statusOf(error)).type('text/plain; charset=utf-8').send(`${error.message}\n`);
    });
    return call.reply;
  };
}

/** It is on this server or on loopback, and nowhere else. */
function addressOfDestination({ next, port, challenge, state }: Destination, url: string): string {
  if (port && challenge && state && next === undefined) return `http://127.0.0.1:${port}/signed-in`;
  if (port || challenge || state) throw invalid('Give port, challenge and state together, and without next.');
  const path = next ?? '/';
  const page = /^\/[!-~]*$/.test(path) && URL.canParse(path, url) ? new URL(path, url) : undefined;
  if (page?.origin !== url) throw invalid('next must be a percent-encoded path on this server, such as /instances.');
  return page.href;
}

function parsePending(cookie = '') {
  try {
    return pendingSchema.parse(JSON.parse(Buffer.from(cookie, 'base64url').toString()));
  } catch {
    return undefined;
  }
}

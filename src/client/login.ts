import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Caller, SignIn } from '../model/access.js';
import { invalid, messageOf, TempehError, unlessInvalid } from '../model/errors.js';
import { AUTH_PATH, authApi } from './auth-api.js';
import { checkServerUrl, checkTokenText, readLogin, removeLogin, writeLogin } from './login-file.js';

/** As long as the server gives a browser to come back. */
const WAIT_MS = 10 * 60_000;

/** A token, or else a way to get a person to open a link on this machine. */
export type LoginWay = { token: string } | { onLink(link: string): void };

/** Opens a session and saves it. The one that it replaces is ended, if its server can be reached. */
export async function login(address: string, way: LoginWay, env: NodeJS.ProcessEnv): Promise<{ url: string } & Caller> {
  const url = checkServerUrl(address.trim(), "The server's URL");
  const { token, identity } = await ('token' in way
    ? authApi(url, env).withToken(checkTokenText(way.token.trim(), 'What was given'))
    : throughBrowser(url, way.onLink, env));
  const earlier = await readLogin(env).catch(unlessInvalid);
  await writeLogin(env, { url, token });
  if (earlier)
    await authApi(earlier.url, env)
      .signOut(earlier.token)
      .catch(() => undefined);
  return { url, ...identity };
}

/** Ends the saved session and forgets it. If the server cannot be told, it is still forgotten, and this throws. */
export async function logout(env: NodeJS.ProcessEnv): Promise<{ url: string | null }> {
  const saved = await readLogin(env).catch(unlessInvalid);
  await removeLogin(env);
  if (!saved) return { url: null };
  try {
    await authApi(saved.url, env).signOut(saved.token);
    return { url: saved.url };
  } catch (error) {
    throw new TempehError(
      'unavailable',
      `The login is gone from this machine, but its session lasts until it expires or an administrator runs \`tempeh session end\`. ${messageOf(error)}`,
    );
  }
}

async function throughBrowser(url: string, onLink: (link: string) => void, env: NodeJS.ProcessEnv): Promise<SignIn> {
  const api = authApi(url, env);
  const methods = await api.methods();
  if (!methods.people)
    throw new TempehError(
      'refused',
      `${url} signs no people in. Ask an administrator for a token, and add --with-token.`,
    );
  const elsewhere = invalid(`That server signs people in at ${methods.url}. If you trust that address, log in to it.`);
  if (methods.url !== url) throw elsewhere;

  const { calculatePKCECodeChallenge, randomPKCECodeVerifier, randomState } = await import('openid-client');
  const [verifier, state] = [randomPKCECodeVerifier(), randomState()];
  const challenge = await calculatePKCECodeChallenge(verifier);
  return withRedirect(
    state,
    (port) => onLink(`${url}${AUTH_PATH}/login?${new URLSearchParams({ port: String(port), challenge, state })}`),
    async (answer) => {
      // A server that had passed the browser on to another must not be given that one's code.
      if (answer.get('iss') !== url)
        throw new TempehError('unauthenticated', `The sign-in was answered by another server than ${url}.`);
      const code = answer.get('code');
      if (code) return api.withCode(code, verifier);
      const kind = (['forbidden', 'unavailable'] as const).find((one) => one === answer.get('error'));
      throw new TempehError(kind ?? 'unauthenticated', answer.get('error_description') ?? 'The sign-in failed.');
    },
  );
}

/** Listens on loopback until a browser brings `state` back, and tells that browser how `finish` went. */
async function withRedirect<T>(
  state: string,
  onPort: (port: number) => void,
  finish: (answer: URLSearchParams) => Promise<T>,
): Promise<T> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  let [timer, outcome]: [NodeJS.Timeout?, Promise<T>?] = [];
  try {
    return await new Promise<T>((resolve, reject) => {
      timer = setTimeout(
        () => reject(new TempehError('cancelled', 'Nobody signed in within 10 minutes. Run it again.')),
        WAIT_MS,
      );
      server.on('request', async (request, response) => {
        const answer = new URLSearchParams(request.url?.split('?')[1]);
        if (answer.get('state') !== state) return void response.writeHead(404).end();
        outcome ??= finish(answer);
        const closed = new Promise((done) => response.once('close', done));
        const text = await outcome.then(() => 'You are signed in to Tempeh. You can close this page.', messageOf);
        response
          .writeHead(200, { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' })
          .end(text);
        await closed;
        resolve(outcome);
      });
      onPort((server.address() as AddressInfo).port);
    });
  } finally {
    clearTimeout(timer);
    server.close().closeAllConnections();
  }
}

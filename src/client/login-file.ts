import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isJwt } from '../model/access.js';
import { errnoOf, invalid, TempehError } from '../model/errors.js';
import { readSettings } from '../model/settings.js';
import { isConfidential, parsePlainUrl } from '../model/web-address.js';
import { authApi } from './auth-api.js';

export interface Login {
  /** It has no slash at its end. */
  url: string;
  token: string;
}

export const loginFileOf = (env: NodeJS.ProcessEnv): string => join(readSettings(env).home, 'login.json');

/**
 * The server to go through, or nothing for direct access. A saved login goes only to the URL that it came from.
 * A CI job's own token may expire in minutes, so it is traded here for a session.
 */
export async function serverOf(env: NodeJS.ProcessEnv): Promise<Login | undefined> {
  const [given, token] = [env.TEMPEH_URL?.trim(), env.TEMPEH_TOKEN?.trim()];
  if (!given && !token) return readLogin(env);
  if (!given)
    throw invalid("TEMPEH_TOKEN is set, but TEMPEH_URL is not. Set it to the server's address, or unset the token.");
  const url = checkServerUrl(given, 'TEMPEH_URL');
  if (token && isJwt(token)) return { url, token: (await authApi(url, env).withToken(token)).token };
  if (token) return { url, token: checkTokenText(token, 'TEMPEH_TOKEN') };
  const login = await readLogin(env);
  if (login?.url === url) return login;
  throw new TempehError(
    'unauthenticated',
    `There is no token for ${url}. Set TEMPEH_TOKEN, or run \`tempeh login ${url}\`.`,
  );
}

/** An error never quotes the text, which may hold a password. */
export function checkServerUrl(text: string, what: string): string {
  const url = parsePlainUrl(text);
  if (!url)
    throw invalid(`${what} must be an address such as https://tempeh.example.com, with no user, password or query.`);
  if (!isConfidential(url))
    throw invalid(`${what} is plain http to ${url.host}, which would show the token to the network. Use https.`);
  return url.href.replace(/(\/api\/v1)?\/*$/, '');
}

export function checkTokenText(text: string, what: string): string {
  if (/^[\w.~+/=-]+$/.test(text)) return text;
  throw invalid(`${what} is not a token. Give only the token itself, with no quotes, spaces or "Bearer".`);
}

export async function readLogin(env: NodeJS.ProcessEnv): Promise<Login | undefined> {
  const path = loginFileOf(env);
  try {
    const { url, token } = JSON.parse(await readFile(path, 'utf8'));
    return { url: checkServerUrl(url, path), token: checkTokenText(token.trim(), path) };
  } catch (error) {
    const code = errnoOf(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    // The parser's message would quote the token.
    throw invalid(
      `The login in ${path} cannot be read (${code ?? 'it is damaged'}). Run \`tempeh login URL\` or \`tempeh logout\`.`,
    );
  }
}

export async function writeLogin(env: NodeJS.ProcessEnv, { url, token }: Login): Promise<void> {
  const path = loginFileOf(env);
  const draft = `${path}.${randomUUID()}`;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, `${JSON.stringify({ url, token })}\n`, { mode: 0o600, flag: 'wx' });
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    throw invalid(
      `The login cannot be saved in ${path} (${errnoOf(error)}). Set TEMPEH_HOME to a folder that you can write.`,
    );
  }
}

export const removeLogin = (env: NodeJS.ProcessEnv): Promise<void> => rm(loginFileOf(env), { force: true });

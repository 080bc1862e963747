import type { SignIn } from '../model/access.js';
import { type ErrorCode, errnoOf, TempehError } from '../model/errors.js';
import { proxyAdvice } from '../model/http-proxy.js';

export const AUTH_PATH = '/api/v1/auth';
/** The server may have to wait for an issuer twice. */
const TIMEOUT_MS = 30_000;

/** A server's routes for signing in and out. No redirect is followed, so a credential goes only to `url`. */
export function authApi(url: string, env: NodeJS.ProcessEnv) {
  async function call<T>(path: string, field: keyof T & string, init: RequestInit = {}): Promise<T> {
    const fetcher = await (await import('../service/fetch.js')).openFetcher(env);
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const answer = await fetcher.fetch(url + AUTH_PATH + path, { ...init, redirect: 'manual', signal });
      const body = parse<T & { error?: { code: ErrorCode; message?: string } }>(await answer.text());
      if (answer.ok && body?.[field] !== undefined) return body;
      if (body?.error?.message) throw new TempehError(body.error.code, body.error.message);
      throw new TempehError(
        'unavailable',
        `${url} does not answer as a Tempeh server does (HTTP ${answer.status}). Check the address.`,
      );
    } catch (error) {
      if (error instanceof TempehError) throw error;
      const why = errnoOf((error as Error).cause) ?? (error as Error).name;
      const remedy = fetcher.latest
        ? proxyAdvice(fetcher.latest.proxy, fetcher.latest.host)
        : 'Check the address, and that it runs.';
      throw new TempehError('unavailable', `The server at ${url} cannot be reached (${why}). ${remedy}`);
    } finally {
      await fetcher.close();
    }
  }
  const posting = (body: object, headers = {}) => ({
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
  return {
    methods: () => call<{ people: boolean; url: string | null }>('/methods', 'people'),
    withToken: (token: string) => call<SignIn>('/token', 'token', posting({ token })),
    withCode: (code: string, verifier: string) => call<SignIn>('/code', 'token', posting({ code, verifier })),
    signOut: (token: string) =>
      call<{ ended: boolean }>('/logout', 'ended', posting({}, { authorization: `Bearer ${token}` })),
  };
}

function parse<T>(text: string): T | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

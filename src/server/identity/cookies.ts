import { fastifyCookie as cookie } from '@fastify/cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';

/** A sign-in's cookie must come back on the issuer's redirect. A session's goes with no request from another site. */
const SAME_SITE = { session: 'strict', 'sign-in': 'lax' } as const;
type Purpose = keyof typeof SAME_SITE;

/**
 * With the prefix, a browser lets no neighbouring host set the cookie. A host's ports share their cookies, so without
 * the suffix two servers on one machine would sign each other's users out.
 */
function formOf({ socket }: FastifyRequest, purpose: Purpose, publicUrl: string | undefined) {
  const secure = publicUrl?.startsWith('https:') ?? false;
  const name = `${secure ? '__Host-' : ''}tempeh-${purpose}${publicUrl ? '' : `-${socket.localPort}`}`;
  return { name, options: { secure, httpOnly: true, path: '/', sameSite: SAME_SITE[purpose] } };
}

export function readCookie(
  request: FastifyRequest,
  purpose: Purpose,
  publicUrl: string | undefined,
): string | undefined {
  return cookie.parse(request.headers.cookie ?? '')[formOf(request, purpose, publicUrl).name] || undefined;
}

export function cookieWriter(reply: FastifyReply, publicUrl: string | undefined) {
  const set = (purpose: Purpose, value: string, lifeMs: number) => {
    const { name, options } = formOf(reply.request, purpose, publicUrl);
    reply.header('set-cookie', cookie.serialize(name, value, { ...options, maxAge: Math.ceil(lifeMs / 1000) }));
  };
  return { set, clear: (purpose: Purpose) => set(purpose, '', 0) };
}

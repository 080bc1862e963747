import type { FastifyRequest } from 'fastify';
import { TempehError } from '../model/errors.js';
import { readCookie } from './identity/cookies.js';

/** What a request presents to say who is asking: a token, with `basic` a password, or else a browser's cookie. */
export function credentialIn(request: FastifyRequest, basic: boolean, publicUrl?: string): string | undefined {
  const [, scheme = '', value = ''] = /^(\w+) +(\S+)$/.exec(request.headers.authorization ?? '') ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  const password = /:(.+)$/.exec(Buffer.from(value, 'base64').toString())?.[1];
  if (basic && scheme.toLowerCase() === 'basic' && password) return password;
  return readCookie(request, 'session', publicUrl);
}

export function credentialOf(request: FastifyRequest, basic: boolean, publicUrl?: string): string {
  const credential = credentialIn(request, basic, publicUrl);
  if (credential) return credential;
  throw new TempehError('unauthenticated', 'The request has no token. Send one as "Authorization: Bearer TOKEN".');
}

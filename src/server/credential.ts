import type { FastifyRequest } from 'fastify';
import { TempehError } from '../model/errors.js';

/** What a request presents to say who is asking. With `basic`, that may be a password. */
export function credentialOf({ headers }: FastifyRequest, basic: boolean): string {
  const [, scheme = '', value = ''] = /^(\w+) +(\S+)$/.exec(headers.authorization ?? '') ?? [];
  if (scheme.toLowerCase() === 'bearer') return value;
  const password = /:(.+)$/.exec(Buffer.from(value, 'base64').toString())?.[1];
  if (basic && scheme.toLowerCase() === 'basic' && password) return password;
  throw new TempehError('unauthenticated', 'The request has no token. Send one as "Authorization: Bearer TOKEN".');
}

import { isIP } from 'node:net';
import type { FastifyRequest } from 'fastify';
import { forbidden } from './errors.js';

/**
 * Refuses what a page of another site may have made a browser send. Such a page can point a name of its own at
 * loopback, so the server answers only to addresses, to localhost and to its public name.
 */
export function refuseOtherSites({ headers, method }: FastifyRequest, publicOrigin: string | undefined): void {
  const { host = '', origin, 'sec-fetch-site': site, 'sec-fetch-mode': mode } = headers;
  const name = URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : '';
  if (
    name !== 'localhost' &&
    !isIP(name.replace(/^\[|\]$/g, '')) &&
    name !== (publicOrigin && new URL(publicOrigin).hostname)
  )
    throw forbidden('The server does not answer to this host name. Start it with --public-url, set to that address.');

  const isOwn = origin === undefined || origin === publicOrigin || origin === `http://${host}`;
  const followsLink = method === 'GET' && mode === 'navigate';
  const isElsewhere = site === 'cross-site' || site === 'same-site';
  if (!isOwn || (isElsewhere && !followsLink)) throw forbidden('The server takes no requests from other sites.');
}

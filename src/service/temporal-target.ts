import type { ConnectionOptions } from '@temporalio/client';
import { TempehError } from '../model/errors.js';
import { type HttpProxy, proxyAdvice } from '../model/http-proxy.js';

/** A Temporal server and namespace, and how to reach them. */
export interface TemporalTarget {
  namespace: string;
  connection: Pick<ConnectionOptions, 'tls'> & { address: string; apiKey?: string; metadata?: Record<string, string> };
  proxy?: HttpProxy | undefined;
}

/** Temporal's own, where an address has none. */
const DEFAULT_PORT = 7233;

/** Whether a client has to prove anything, as far as its own settings tell. */
export function hasAuthentication({ connection: { apiKey, metadata = {}, tls } }: TemporalTarget): boolean {
  const hasHeader = Object.keys(metadata).some((name) => name.toLowerCase() === 'authorization');
  return Boolean(apiKey) || hasHeader || (typeof tls === 'object' && Boolean(tls?.clientCertPair));
}

export const OPEN_TEMPORAL =
  'Temporal is reached with no API key and no client certificate. Whoever can reach it, a module included, can then ' +
  'run and destroy instances that need no approvals. A team should turn its authentication on.';

/** The proxy's host and port. Neither of Temporal's clients assumes a port. */
export function proxyAddressOf({ origin }: HttpProxy): string {
  const { hostname, port } = new URL(origin);
  return `${hostname}:${port || 80}`;
}

/**
 * The options of a client's connection. Left to itself, grpc-js would take a proxy from `process.env`, and use it for
 * loopback too. So that is turned off, and it is given the options that it would have derived.
 */
export function clientOptionsOf({ connection, proxy }: TemporalTarget): ConnectionOptions {
  const direct = { 'grpc.enable_http_proxy': 0 };
  if (!proxy) return { ...connection, channelArgs: direct };
  const server = /:\d+$/.test(connection.address) ? connection.address : `${connection.address}:${DEFAULT_PORT}`;
  const { credentials } = proxy;
  const channelArgs = {
    ...direct,
    'grpc.default_authority': server,
    'grpc.http_connect_target': `dns:${server}`,
    ...(credentials && { 'grpc.http_connect_creds': `${credentials.username}:${credentials.password}` }),
  };
  return { ...connection, address: proxyAddressOf(proxy), channelArgs };
}

export function unreachable({ connection, proxy }: TemporalTarget, cause?: string): TempehError {
  const advice = proxy ? ` ${proxyAdvice(proxy, connection.address.replace(/:\d+$/, ''))}` : '';
  return new TempehError(
    'unavailable',
    `Temporal at ${connection.address} cannot be reached${cause ? ` (${cause})` : ''}. Check that it runs, and ` +
      `TEMPORAL_ADDRESS and its TLS settings, or unset TEMPORAL_ADDRESS to use the embedded server.${advice}`,
  );
}

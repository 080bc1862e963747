import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { prometheusContentType } from 'prom-client';
import { errnoOf, invalid, messageOf, TempehError } from '../model/errors.js';
import { quoted } from '../model/names.js';

const LOOPBACK = '127.0.0.1';
const DEFAULT_PORT = 9464;
/** Shorter than the time that container health checks allow. */
const CHECK_MS = 4000;

export interface MonitorAddress {
  host: string;
  /** The default port if it is free, or else any. */
  port: number | undefined;
}

export interface Monitored {
  /** Each rejects if what it names is unwell. */
  checks: Record<string, () => Promise<unknown>>;
  metrics(): Promise<string>;
}

export interface Monitor {
  url: string;
  close(): Promise<void>;
}

/** Only a host that is spelled out takes it off loopback. */
export function readMonitorAddress({ TEMPEH_METRICS_ADDRESS: text }: NodeJS.ProcessEnv): MonitorAddress | undefined {
  if (text === 'off') return undefined;
  if (!text) return { host: LOOPBACK, port: undefined };
  const [, v6, name, port] = /^(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):)?(\d{1,5})$/.exec(text) ?? [];
  if (port && Number(port) <= 65_535) return { host: v6 || name || LOOPBACK, port: Number(port) };
  throw invalid(`TEMPEH_METRICS_ADDRESS is ${quoted(text)}. Set it to PORT, HOST:PORT or off.`);
}

/** Serves `/healthz` and `/metrics`. Neither names an instance or quotes an error, since neither asks who calls. */
export async function startMonitor(address: MonitorAddress, monitored: Monitored): Promise<Monitor> {
  const server = createServer(async (request, response) => {
    const [status, type, body] = await answer(request.url?.split('?')[0], monitored).catch(
      () => [500, 'text/plain', 'The worker could not answer.\n'] as const,
    );
    response.writeHead(status, { 'content-type': type }).end(body);
  });
  await listen(server, address);
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function listen(server: Server, { host, port }: MonitorAddress): Promise<void> {
  try {
    await once(server.listen(port ?? DEFAULT_PORT, host), 'listening');
  } catch (error) {
    // Several workers may share a host.
    if (port === undefined && errnoOf(error) === 'EADDRINUSE') return listen(server, { host, port: 0 });
    throw new TempehError(
      'unavailable',
      `The worker cannot serve health and metrics (${messageOf(error)}). Set TEMPEH_METRICS_ADDRESS to a free address, or to off.`,
    );
  }
}

async function answer(path: string | undefined, { checks, metrics }: Monitored): Promise<[number, string, string]> {
  if (path === '/metrics') return [200, prometheusContentType, await metrics()];
  if (path !== '/healthz') return [404, 'text/plain', 'A worker serves /healthz and /metrics.\n'];
  const late = sleep(CHECK_MS, false, { ref: false });
  const passes = (check: () => Promise<unknown>) =>
    check().then(
      () => true,
      () => false,
    );
  const results = await Promise.all(
    Object.entries(checks).map(async ([name, check]) => [name, await Promise.race([passes(check), late])] as const),
  );
  const ok = results.every(([, passed]) => passed);
  return [ok ? 200 : 503, 'application/json', `${JSON.stringify({ ok, ...Object.fromEntries(results) })}\n`];
}

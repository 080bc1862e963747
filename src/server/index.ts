import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { openSession } from '../client/client.js';
import { locatorAt } from '../client/temporal-target.js';
import { errnoOf, invalid, messageOf, TempehError } from '../model/errors.js';
import { quoted } from '../model/names.js';
import { printable } from '../model/printable.js';
import { parsePlainUrl } from '../model/web-address.js';
import type { Session } from '../service/session.js';
import { hasAuthentication, OPEN_TEMPORAL } from '../service/temporal-target.js';
import { Census } from '../service/views/census.js';
import { OpenLogs } from '../service/views/open-logs.js';
import { unsandboxedWorkers } from '../store/presence.js';
import { buildApp } from './app.js';
import { plannersInWritingPools } from './checks.js';
import { openIdentity } from './identity/index.js';
import type { Log, Server } from './route.js';
import { ROUTES } from './routes/index.js';

const DEFAULT_LISTEN = '127.0.0.1:8420';
/** A server counts the fleet before it listens, so that its first reader need not wait. It waits no longer than this. */
const WARM_UP_MS = 5000;

export interface ServerOptions {
  /** `HOST:PORT`. Port 0 takes a free one. */
  listen?: string | undefined;
  /** The path of the access file. */
  access?: string | undefined;
  /** Where callers reach it, if that is a name other than localhost. */
  publicUrl?: string | undefined;
  /** The address of Temporal's UI, to which the console links. */
  temporalUi?: string | undefined;
  allowUnsandboxed?: boolean | undefined;
  /** Of `tempeh dev`: its Temporal, and a token that lets in whoever started it, as an administrator. */
  dev?: { address: string; token: string } | undefined;
  env?: NodeJS.ProcessEnv | undefined;
  log?: Log | undefined;
}

export interface RunningServer {
  url: string;
  /** Settles once it has stopped. */
  done: Promise<void>;
  /** Drops every connection, and calls nothing off. Its callers carry on at another server, or once it is back. */
  stop(): Promise<void>;
}

const logJson: Log = (level, message, fields) =>
  void process.stderr.write(
    `${printable(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }))}\n`,
  );

/** Serves the Backend over HTTP. It needs the store and its key, and keeps nothing of its own. */
export async function startServer(options: ServerOptions = {}): Promise<RunningServer> {
  const { env, dev, log = logJson, allowUnsandboxed = false } = options;
  const listen = parseListen(options.listen ?? DEFAULT_LISTEN);
  const publicUrl = options.publicUrl === undefined ? undefined : parsePublicUrl(options.publicUrl);
  const temporalUi = options.temporalUi === undefined ? undefined : parseTemporalUi(options.temporalUi);
  const warn = (text: string) => log('warn', text);
  const session = await openSession(
    { env, onNotice: warn },
    async (owner, target) => (await import('../worker/own-worker.js')).startOwnWorker(owner, target),
    dev && locatorAt(dev.address),
  );
  try {
    session.store.keepIndex();
    const identities = await openIdentity({
      store: session.store,
      accessFile: options.access,
      publicUrl,
      env,
      owner: dev && { token: dev.token, name: session.by },
      log: warn,
    });
    const [census, logs] = [new Census(session.store), new OpenLogs(session.store)];
    const server: Server = { session, identities, allowUnsandboxed, log, census, logs, temporalUi };
    const app = await buildApp(server, ROUTES);
    const closed = new Promise<void>((resolve) => app.server.once('close', resolve));
    await bringWorker(session, closed, warn);
    await warnOfRisks(server, warn);
    await Promise.race([lookAtFleet(server, warn).catch(() => undefined), sleep(WARM_UP_MS, null, { ref: false })]);
    await app.listen(listen).catch((error) => {
      const cause = errnoOf(error) ?? messageOf(error);
      throw new TempehError(
        'unavailable',
        `The server cannot listen on ${listen.host}:${listen.port} (${cause}). Choose another address with --listen.`,
      );
    });
    const { address, family, port } = app.server.address() as AddressInfo;
    const url = `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
    log('info', 'Server started', { url, store: session.store.location });
    void closed.then(() => census.close());
    const done = closed.then(() => Promise.all([session.close(), identities.close()])).then(() => undefined);
    return { url, done, stop: () => app.close().then(() => done) };
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** Under the embedded default, its own worker must outlast each connection. */
async function bringWorker({ link, worker }: Session, closed: Promise<void>, warn: (text: string) => void) {
  if ((await link.locate()).standing) return;
  warn('No Temporal is configured, so this server runs operations by itself, with no sandbox. See docs/team.md.');
  await new Promise<void>((started, failed) => {
    worker
      .during(() => {
        started();
        return closed;
      })
      .catch(failed);
  });
}

async function warnOfRisks({ session, allowUnsandboxed }: Server, warn: (text: string) => void): Promise<void> {
  if (!hasAuthentication((await session.link.locate()).target)) warn(OPEN_TEMPORAL);
  if (allowUnsandboxed) warn("With --allow-unsandboxed, a planner's module may read the store's key.");
  else if ((await unsandboxedWorkers(session.store)).length > 0)
    warn('A worker has no sandbox, so only administrators may bring modules. Start it with --sandbox.');
}

/** It reads every record. A failure is told to whoever asks for the same next. */
async function lookAtFleet(server: Server, warn: (text: string) => void): Promise<void> {
  await server.census.take();
  const reach = await plannersInWritingPools(server);
  if (reach) warn(reach);
}

function parseListen(text: string): { host: string; port: number } {
  const [, bracketed, plain, port] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(text) ?? [];
  if (port && Number(port) < 65_536) return { host: bracketed ?? (plain || '127.0.0.1'), port: Number(port) };
  throw invalid(`${quoted(text)} is no address to listen on. Give HOST:PORT, such as ${DEFAULT_LISTEN}.`);
}

function parseTemporalUi(text: string): string {
  const url = parsePlainUrl(text);
  if (url) return url.href.replace(/\/+$/, '');
  throw invalid('--temporal-ui must be an address such as https://temporal.example.com.');
}

function parsePublicUrl(text: string): string {
  const url = parsePlainUrl(text);
  if (url?.pathname === '/') return url.origin;
  throw invalid('--public-url must be an address such as https://tempeh.example.com, with no path.');
}

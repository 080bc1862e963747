import type { AddressInfo } from 'node:net';
import { openSession } from '../client/client.js';
import { errnoOf, invalid, messageOf, TempehError } from '../model/errors.js';
import { quoted } from '../model/names.js';
import { printable } from '../model/printable.js';
import { parsePlainUrl } from '../model/web-address.js';
import type { Session } from '../service/session.js';
import { hasAuthentication, OPEN_TEMPORAL } from '../service/temporal-target.js';
import { unsandboxedWorkers } from '../store/presence.js';
import { buildApp } from './app.js';
import { plannersInWritingPools } from './checks.js';
import { openIdentity } from './identity/index.js';
import type { Log, Server } from './route.js';
import { ROUTES } from './routes/index.js';

const DEFAULT_LISTEN = '127.0.0.1:8420';

export interface ServerOptions {
  /** `HOST:PORT`. Port 0 takes a free one. */
  listen?: string | undefined;
  /** The path of the access file. */
  access?: string | undefined;
  /** Where callers reach it, if that is a name other than localhost. */
  publicUrl?: string | undefined;
  allowUnsandboxed?: boolean | undefined;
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
  const { env, log = logJson, allowUnsandboxed = false } = options;
  const listen = parseListen(options.listen ?? DEFAULT_LISTEN);
  const publicUrl = options.publicUrl === undefined ? undefined : parsePublicUrl(options.publicUrl);
  const warn = (text: string) => log('warn', text);
  const session = await openSession({ env, onNotice: warn }, async (owner, target) =>
    (await import('../worker/own-worker.js')).startOwnWorker(owner, target),
  );
  try {
    session.store.keepIndex();
    const identities = await openIdentity({
      store: session.store,
      accessFile: options.access,
      publicUrl,
      env,
      log: warn,
    });
    const server: Server = { session, identities, allowUnsandboxed, log };
    const app = await buildApp(server, ROUTES);
    const closed = new Promise<void>((resolve) => app.server.once('close', resolve));
    await bringWorker(session, closed, warn);
    await warnOfRisks(server, warn);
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

async function warnOfRisks(server: Server, warn: (text: string) => void): Promise<void> {
  const { session, allowUnsandboxed } = server;
  if (!hasAuthentication((await session.link.locate()).target)) warn(OPEN_TEMPORAL);
  if (allowUnsandboxed) warn("With --allow-unsandboxed, a planner's module may read the store's key.");
  else if ((await unsandboxedWorkers(session.store)).length > 0)
    warn('A worker has no sandbox, so only administrators may bring modules. Start it with --sandbox.');
  const reach = await plannersInWritingPools(server);
  if (reach) warn(reach);
}

function parseListen(text: string): { host: string; port: number } {
  const [, bracketed, plain, port] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(text) ?? [];
  if (port && Number(port) < 65_536) return { host: bracketed ?? (plain || '127.0.0.1'), port: Number(port) };
  throw invalid(`${quoted(text)} is no address to listen on. Give HOST:PORT, such as ${DEFAULT_LISTEN}.`);
}

function parsePublicUrl(text: string): string {
  const url = parsePlainUrl(text);
  if (url?.pathname === '/') return url.origin;
  throw invalid('--public-url must be an address such as https://tempeh.example.com, with no path.');
}

import { lstat, readdir, readFile, realpath } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { type ErrorCode, errnoOf } from '../model/errors.js';
import type { Settings } from '../model/settings.js';
import type { StoreHandle } from '../service/temporal-link.js';

/*
 * How commands find and talk to the keeper: the process that owns a home's embedded Temporal database, whether in
 * the background or as `tempeh dev`.
 *
 * A keeper listens on a Unix socket that only its user can reach, and names it in a numbered claim file. The highest
 * claim counts, and it is alive exactly while its socket accepts connections. The kernel decides that, so no pid or
 * clock is trusted. Each side writes one JSON message a line.
 */

export interface Claim {
  /** The real path of the folder. A claim that came along in a copy of the home names another, and is void. */
  folder: string;
  /** Relative to the folder, unless that path would be too long for a socket. */
  socket: string;
  /** For people. Nothing relies on it. */
  pid: number;
}

export interface ServerInfo {
  address: string;
  /** It is a `tempeh dev`, whose worker stays when this command ends. */
  standing: boolean;
  uiUrl?: string;
}

export type Request =
  /** Keeps the server up for as long as this connection is open. */
  | { type: 'attach'; keys: string[] }
  /** Asks an idle keeper to exit, so that `tempeh dev` can have the database. */
  | { type: 'yield' };

/** A connection that closes with no `ready` or `error` means that the keeper is gone: look again. */
export type Reply =
  | { type: 'notice'; text: string }
  | { type: 'ready'; server: ServerInfo }
  | { type: 'error'; code: ErrorCode; message: string };

/** What a new keeper reads from its stdin. */
export interface KeeperConfig {
  settings: Settings;
  access: ReturnType<StoreHandle['access']>;
}

export function keeperFolder(settings: Settings, store: { id: string }): string {
  return join(settings.home, 'temporal', store.id);
}

export function claimFile(folder: string, generation: number): string {
  return join(folder, `keeper-${generation}.json`);
}

/** The numbers of the claims in a folder, highest first. */
export async function generationsIn(folder: string): Promise<number[]> {
  const names = await readdir(folder).catch((error) => {
    if (errnoOf(error) === 'ENOENT') return [];
    throw error;
  });
  return names.flatMap((name) => /^keeper-(\d+)\.json$/.exec(name)?.slice(1).map(Number) ?? []).sort((a, b) => b - a);
}

export async function readClaim(folder: string, generation: number): Promise<Claim | undefined> {
  try {
    const claim: Claim | null = JSON.parse(await readFile(claimFile(folder, generation), 'utf8'));
    return claim?.folder === (await realpath(folder)) && typeof claim.socket === 'string' ? claim : undefined;
  } catch (error) {
    if (error instanceof SyntaxError || errnoOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** The highest claim's number, 0 if there is none, and a connection to its keeper if that is alive. */
export async function findKeeper(folder: string): Promise<{ generation: number; socket?: Socket }> {
  const [generation = 0] = await generationsIn(folder);
  const claim = generation > 0 ? await readClaim(folder, generation) : undefined;
  return { generation, socket: claim && (await dial(resolve(folder, claim.socket))) };
}

async function dial(path: string): Promise<Socket | undefined> {
  // Keys cross this socket, and a stale path under /tmp could have been made again by another user.
  const info = await lstat(path).catch(() => undefined);
  if (!info?.isSocket() || info.uid !== process.getuid?.()) return undefined;
  return new Promise((done, fail) => {
    const socket = connect(path, () => done(socket));
    socket.on('error', (error) => {
      if (['ECONNREFUSED', 'ECONNRESET', 'ENOENT'].includes(errnoOf(error) ?? '')) done(undefined);
      else fail(error);
    });
  });
}

export function send(socket: Socket, message: Request | Reply): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}

/** Hangs up on anything that is not a message. */
export function onMessage<T extends Request | Reply>(socket: Socket, handle: (message: T) => void): void {
  createInterface({ input: socket })
    .on('error', () => socket.destroy())
    .on('line', (line) => {
      try {
        handle(JSON.parse(line));
      } catch {
        socket.destroy();
      }
    });
}

/** A keeper says something at least this often to whoever waits for it. */
export const STILL_HERE_MS = 5_000;
const SILENCE_MS = 12 * STILL_HERE_MS;

/** Sends a request and awaits its answer, passing on notices. Undefined if the keeper went away first. */
export function ask(
  socket: Socket,
  request: Request,
  notice: (text: string) => void,
): Promise<Exclude<Reply, { type: 'notice' }> | undefined> {
  return new Promise((done) => {
    if (socket.destroyed) return done(undefined);
    socket.on('close', () => done(undefined));
    socket.setTimeout(SILENCE_MS, () => {
      const message = `The embedded Temporal server's keeper does not answer. If a \`tempeh dev\` is suspended, resume it; otherwise end the process that the keeper file in TEMPEH_HOME/temporal names.`;
      done({ type: 'error', code: 'unavailable', message });
    });
    onMessage<Reply>(socket, (reply) => {
      if (reply.type !== 'notice') {
        socket.setTimeout(0);
        done(reply);
      } else if (reply.text) notice(reply.text);
    });
    send(socket, request);
  });
}

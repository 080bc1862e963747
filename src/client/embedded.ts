import { spawn } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf, TempehError } from '../model/errors.js';
import type { Settings } from '../model/settings.js';
import type { StoreHandle } from '../service/temporal-link.js';
import { ask, findKeeper, type KeeperConfig, keeperFolder, type ServerInfo } from './keeper-link.js';

export interface Attachment extends ServerInfo {
  /** Lets the server go idle. The end of this process does the same. */
  detach(): void;
}

/** By path, so that a command loads nothing of the worker. */
const KEEPER_ENTRY = fileURLToPath(new URL('../../dist/worker/embedded/main.js', import.meta.url));

/** Each round is lost only to a keeper that exits or dies at that moment. */
const ROUNDS = 10;

/** What it takes to find or install `temporal`. A keeper outlives its command, so it gets nothing more. */
const KEEPER_VARIABLES =
  /^(PATH|HOME|TMPDIR|TZ|LANG|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|NODE_USE_ENV_PROXY|(HTTPS?|NO)_PROXY|CONDARC|MAMBARC|MAMBA_ROOT_PREFIX|CONDA_(PKGS_DIRS|CHANNEL_ALIAS|SSL_VERIFY))$/i;

/** Finds this home's Temporal server for the store, or starts it, and keeps it up until `detach`. */
export async function attachEmbedded(
  settings: Settings,
  store: StoreHandle,
  notice: (text: string) => void,
  keeperEntry = KEEPER_ENTRY,
): Promise<Attachment> {
  let detached = false;
  let held: Socket | undefined;

  const attach = async (tell: (text: string) => void): Promise<ServerInfo> => {
    const { socket, server } = await reach(settings, store, tell, keeperEntry);
    held = socket.unref();
    if (detached) socket.destroy();
    // A new keeper takes the port of the last one, so after a crash this command's connections simply resume.
    socket.on('close', () => {
      if (!detached && !server.standing && existsSync(keeperFolder(settings, store))) attach(() => {}).catch(() => {});
    });
    return server;
  };

  return {
    ...(await attach(notice)),
    detach() {
      detached = true;
      held?.destroy();
    },
  };
}

/** Whether a keeper or a `tempeh dev` has this store's database. It starts nothing. */
export async function keeperRunning(settings: Settings, store: StoreHandle): Promise<boolean> {
  const { socket } = await findKeeper(keeperFolder(settings, store));
  socket?.destroy();
  return socket !== undefined;
}

async function reach(
  settings: Settings,
  store: StoreHandle,
  notice: (text: string) => void,
  keeperEntry: string,
): Promise<{ socket: Socket; server: ServerInfo }> {
  const folder = keeperFolder(settings, store);
  const log = join(folder, 'keeper.log');
  try {
    for (let round = 0; round < ROUNDS; round++) {
      let { socket } = await findKeeper(folder);
      if (!socket) {
        mkdirSync(folder, { recursive: true, mode: 0o700 });
        await spawnKeeper(settings, store, keeperEntry, log);
        ({ socket } = await findKeeper(folder));
        if (!socket) continue;
      }
      const reply = await ask(socket, { type: 'attach', keys: store.access().keys }, notice);
      if (reply?.type === 'ready') return { socket, server: reply.server };
      socket.destroy();
      if (reply) throw new TempehError(reply.code, reply.message);
    }
  } catch (error) {
    if (error instanceof TempehError) throw error;
    throw new TempehError(
      'unavailable',
      `The embedded Temporal server cannot start (${messageOf(error)}). Check that ${settings.home} is writable, or set TEMPORAL_ADDRESS to use another server.`,
    );
  }
  throw new TempehError(
    'unavailable',
    `The embedded Temporal server keeps exiting as it starts. See ${log}, or set TEMPORAL_ADDRESS to use another server.`,
  );
}

/** Returns once the new process has claimed the database, or has exited because another one had. */
function spawnKeeper(settings: Settings, store: StoreHandle, entry: string, log: string): Promise<void> {
  const access = store.access();
  const allowed = Object.entries(settings.env).filter(([name]) => KEEPER_VARIABLES.test(name));
  const env = { ...Object.fromEntries(allowed), ...access.env };
  const config: KeeperConfig = { settings: { ...settings, keys: undefined, env }, access };

  const stderr = openSync(log, 'a', 0o600);
  const child = spawn(process.execPath, [entry], { cwd: '/', env, detached: true, stdio: ['pipe', 'pipe', stderr] });
  closeSync(stderr);
  child.stdin?.on('error', () => {}).end(JSON.stringify(config));
  return new Promise<void>((done, fail) => {
    child.on('error', fail);
    child.stdout?.once('data', done).once('close', done);
  }).finally(() => {
    child.stdout?.destroy();
    child.unref();
  });
}

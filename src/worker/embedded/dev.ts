import { ask, findKeeper, keeperFolder } from '../../client/keeper-link.js';
import { messageOf, TempehError } from '../../model/errors.js';
import type { Settings } from '../../model/settings.js';
import type { Store } from '../../store/store.js';
import { claimFolder, type HeldClaim } from './claim.js';
import { CommandSocket } from './command-socket.js';
import { serveDatabase } from './database.js';

export interface DevServerOptions {
  settings: Settings;
  store: Store;
  /** 7233 by default. 0 picks any free port. */
  port?: number;
  /** 8233 by default. 0 picks any free port. */
  uiPort?: number;
  notice: (text: string) => void;
}

export interface DevServer {
  address: string;
  uiUrl: string;
  /** Resolves once the server has ended and the database is free, whether by `stop` or not. It never rejects. */
  exited: Promise<void>;
  stop(): Promise<void>;
}

const WATCH_MS = 1_000;

/** Serves the home's embedded database from this process, with the UI. Commands of the same home find it. */
export async function startDevServer(options: DevServerOptions): Promise<DevServer> {
  const { settings, store, port = 7233, uiPort = 8233, notice } = options;
  const folder = keeperFolder(settings, store);
  const refusal = `A \`tempeh dev\` is already running for this home (process ${process.pid}). Use that one, or stop it first.`;
  const commands = new CommandSocket(store, async () => refusal);
  const claim = await takeOver(folder, commands, notice).catch((error) => {
    if (error instanceof TempehError) throw error;
    throw new TempehError('unavailable', `${folder} cannot be used (${messageOf(error)}). Make it writable.`);
  });

  const tellAll = (text: string) => {
    notice(text);
    commands.notice(text);
  };
  const server = await serveDatabase(folder, settings, tellAll, { port, uiPort }).catch(async (error) => {
    await claim.release();
    throw error;
  });
  const { address, uiUrl = '' } = server;
  commands.announce({ type: 'ready', server: { address, uiUrl, standing: true } });

  let stopping = false;
  const stop = async () => {
    stopping = true;
    clearInterval(watch);
    commands.close();
    await server.stop();
    await exited;
  };
  // Once nobody can find this server, the next command would start a second one on the same database.
  const watch = setInterval(async () => {
    if ((await claim.intact().catch(() => true)) || stopping) return;
    notice(`Temporal is stopping, because its files in ${folder} were removed.`);
    await stop();
  }, WATCH_MS);
  const exited = server.exited.then(async (output) => {
    clearInterval(watch);
    if (!stopping) notice(`Temporal stopped unexpectedly. Its last output:\n${output}`);
    stopping = true;
    await claim.release();
  });
  return { address, uiUrl, exited, stop };
}

async function takeOver(folder: string, commands: CommandSocket, notice: (text: string) => void): Promise<HeldClaim> {
  for (;;) {
    const claim = await claimFolder(folder, commands.accept);
    if (claim) return claim;
    const { socket } = await findKeeper(folder);
    // A keeper that yields gives no answer: it hangs up once the database is free.
    const reply = socket && (await ask(socket, { type: 'yield' }, notice));
    socket?.destroy();
    if (reply?.type === 'error') throw new TempehError(reply.code, reply.message);
  }
}

import { randomBytes } from 'node:crypto';
import { chmod, mkdir, mkdtemp, realpath, rm, rmdir } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { type Claim, claimFile, findKeeper, generationsIn, readClaim } from '../../client/keeper-link.js';
import { createFile } from '../../store/durable.js';

/** A socket's path must fit 104 bytes on macOS, and 108 on Linux. */
const SOCKET_PATH_BYTES = 100;

/** The sole right to the Temporal database in a folder. It ends with `release`, or with this process. */
export interface HeldClaim {
  /** False once the folder has been deleted or moved, or the socket removed: nobody can find this process then. */
  intact(): Promise<boolean>;
  /** Also closes every connection. */
  release(): Promise<void>;
}

/** Claims the folder, unless a living process has. `accept` gets every connection from then on. */
export async function claimFolder(folder: string, accept: (socket: Socket) => void): Promise<HeldClaim | undefined> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await chmod(folder, 0o700);
  const name = `${randomBytes(4).toString('hex')}.sock`;
  const fits = Buffer.byteLength(join(folder, name)) <= SOCKET_PATH_BYTES;
  const socket = fits ? name : join(await mkdtemp('/tmp/tempeh-'), name);
  const claim: Claim = { folder: await realpath(folder), socket, pid: process.pid };

  const connections = new Set<Socket>();
  const server = createServer((connection) => {
    connections.add(connection);
    connection.on('error', () => {}).on('close', () => connections.delete(connection));
    accept(connection);
  });
  // Listening comes first, so that no claim is ever seen before it can answer.
  await new Promise<void>((done, fail) => server.on('error', fail).listen(resolve(folder, socket), done));
  const release = async () => {
    server.close();
    for (const connection of connections) connection.destroy();
    await removeSocket(folder, claim);
  };

  const generation = await takeNextGeneration(folder, claim).catch(async (error) => {
    await release();
    throw error;
  });
  if (generation === undefined) {
    await release();
    return undefined;
  }
  const intact = async () => {
    const found = await findKeeper(folder);
    found.socket?.destroy();
    return found.socket !== undefined && (await readClaim(folder, found.generation))?.socket === socket;
  };
  return { intact, release };
}

/**
 * A dead claim is never replaced, only outnumbered, and of all who saw it dead just one can make the next file. The
 * highest claim stays even after its keeper exits, so that numbers never go back.
 */
async function takeNextGeneration(folder: string, claim: Claim): Promise<number | undefined> {
  for (;;) {
    const last = await findKeeper(folder);
    if (last.socket) {
      last.socket.destroy();
      return undefined;
    }
    const generation = last.generation + 1;
    if (!(await createFile(claimFile(folder, generation), JSON.stringify(claim)))) continue;
    // A process that stalled for long enough can take a number that has been used and cleared away since.
    const [highest, ...older] = await generationsIn(folder);
    if (highest !== generation) continue;
    for (const old of older) {
      const dead = await readClaim(folder, old);
      if (dead && dead.socket !== claim.socket) await removeSocket(folder, dead);
      await rm(claimFile(folder, old), { force: true });
    }
    return generation;
  }
}

async function removeSocket(folder: string, { socket }: Claim): Promise<void> {
  if (!socket.endsWith('.sock')) return;
  await rm(resolve(folder, socket), { force: true }).catch(() => {});
  if (isAbsolute(socket)) await rmdir(dirname(socket)).catch(() => {});
}

import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { createConnection, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { type Confinement, TEMP_INSIDE } from './sandbox.js';

/** Linux's flag to hold a file without opening it, which Node does not name. */
const O_PATH = 0o10000000;

/**
 * Connects to the socket that a sandboxed provider has named. It may name any path, and may swap its socket for a link
 * to a neighbour's, so the file is held first and then reached by its descriptor.
 */
export function connectInside({ temp }: Confinement, named: string): Socket {
  if (dirname(named) !== TEMP_INSIDE) throw new Error('Its socket is not in the folder that it was given.');
  const fd = openSync(join(temp, basename(named)), O_PATH | constants.O_NOFOLLOW);
  if (!fstatSync(fd).isSocket()) {
    closeSync(fd);
    throw new Error('What it names as its socket is none.');
  }
  return createConnection(`/proc/self/fd/${fd}`).once('close', () => closeSync(fd));
}

import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, removeTree, UNWRITTEN_FILE, Workdir } from '../engine/workdir.js';
import { errnoOf, messageOf } from '../model/errors.js';
import type { Store } from '../store/store.js';
import { handOver } from '../supervisor/unwritten.js';
import type { Log } from './runtime.js';

/** A run is given its owner as it is made, so one that has had none for this long never will. */
const OWNERLESS_MS = 60_000;

/** Removes what dead workers and supervisors left. State that the store lacks is moved there first, or kept. */
export async function cleanUp(workDir: string, store: Store, log: Log): Promise<void> {
  const attempt = async (what: string, work: () => Promise<void>) => {
    try {
      await work();
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT') log('warn', `${what} is kept`, { cause: messageOf(error) });
    }
  };
  await attempt(workDir, async () => {
    for (const { scratch, workdir, owner } of Workdir.list(workDir)) {
      await attempt(scratch, async () => {
        if (!owner || !workdir) {
          if (existsSync(join(scratch, UNWRITTEN_FILE)))
            throw new Error('It holds state, and its owner cannot be read.');
          if (Date.now() - statSync(scratch).mtimeMs > OWNERLESS_MS) await removeTree(scratch);
        } else if (!isAlive(owner)) {
          // Only a worker of its own store can take that in.
          if (owner.store !== store.id && existsSync(join(scratch, UNWRITTEN_FILE))) return;
          if (owner.journal && (await handOver(store, workdir, owner.journal))) {
            log('warn', 'State that a dead supervisor could not store is now in the store', {
              instance: owner.instance,
            });
          }
          await workdir.remove();
        }
      });
    }
  });
}

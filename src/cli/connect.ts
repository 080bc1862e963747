import { setTimeout as sleep } from 'node:timers/promises';
import type { Tempeh } from '../index.js';
import { say } from './terminal.js';

/** Closing waits for a cancelled engine to stop. It must not wait for a Temporal that has gone. */
const CLOSE_MS = 12_000;

/** Runs a command with the library, which is loaded only now. */
export async function withTempeh(work: (tempeh: Tempeh) => Promise<void>): Promise<void> {
  const tempeh = await (await import('../index.js')).Tempeh.open({ onNotice: say });
  try {
    await work(tempeh);
  } finally {
    await Promise.race([tempeh.close(), sleep(CLOSE_MS, null, { ref: false })]);
  }
}

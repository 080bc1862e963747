import { json } from 'node:stream/consumers';
import type { KeeperConfig } from '../../client/keeper-link.js';
import { type KeeperOptions, runKeeper } from './keeper.js';

/** Makes this process a keeper, as `attachEmbedded` expects: its config on stdin, and a line on stdout once it is found. */
export async function keeperProcess(loadCoordinator: KeeperOptions['loadCoordinator']): Promise<never> {
  const config = (await json(process.stdin)) as KeeperConfig;
  const stopping = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stopping.abort());
  // The command stops reading after that line.
  process.stdout.on('error', () => {});
  await runKeeper({ ...config, loadCoordinator, onClaimed: () => console.log('claimed'), signal: stopping.signal });
  // A coordinator that would not stop may still hold threads.
  process.exit(0);
}

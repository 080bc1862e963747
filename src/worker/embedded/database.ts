import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '../../model/settings.js';
import { findTool } from '../tools/find.js';
import { startTemporal, type TemporalServer } from './server.js';
import { checkServerIn } from './version.js';

/**
 * Starts Temporal on the database of a claimed folder. With no port given it takes the one it had last time, where
 * commands that outlived that server will find it.
 */
export async function serveDatabase(
  folder: string,
  settings: Settings,
  notice: (text: string) => void,
  ports: { port?: number; uiPort?: number } = {},
): Promise<TemporalServer> {
  const binary = await findTool('temporal', settings, notice);
  // Before an old server opens a database that a newer one may have written.
  await checkServerIn(binary);
  const portFile = join(folder, 'port');
  const last = Number(await readFile(portFile, 'utf8').catch(() => ''));
  const preferredPort = Number.isInteger(last) && last > 0 && last <= 65_535 ? last : undefined;
  const server = await startTemporal({ binary, dbFile: join(folder, 'temporal.db'), preferredPort, ...ports });
  // The file is only a hint, so a full disk is left for the database to report.
  if (ports.port === undefined) await writeFile(portFile, String(server.port), { mode: 0o600 }).catch(() => {});
  return server;
}

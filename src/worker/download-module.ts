import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeEngine } from '../engine/engine.js';
import { engineEnvironment } from '../engine/environment.js';
import { EngineFailure } from '../engine/failure.js';
import { fetchModule } from '../engine/fetch-module.js';
import { removeTree } from '../engine/workdir.js';
import { explainFailure } from '../formats/failure.js';
import { displaySource, sourceSecrets } from '../formats/module/source.js';
import { TempehError } from '../model/errors.js';
import { Secrets } from '../model/secrets.js';
import { readSettings } from '../model/settings.js';
import type { EngineName } from '../model/spec.js';
import { findTool } from './tools/find.js';

export interface Download {
  source: string;
  version?: string | undefined;
  engine: EngineName;
  env: NodeJS.ProcessEnv;
  notice(text: string): void;
}

/** Downloads a module in this process, outside any operation, and removes it once `read` has seen its folder. */
export async function withDownloadedModule<T>(download: Download, read: (dir: string) => Promise<T>): Promise<T> {
  const { source, env, notice } = download;
  const path = await findTool(download.engine, readSettings(env), notice);
  const dir = await mkdtemp(join(tmpdir(), 'tempeh-'));
  try {
    const engine = await describeEngine(download.engine, path, dir);
    const context = {
      engine,
      cwd: dir,
      scratchDir: dir,
      cacheDir: dir,
      env: engineEnvironment(env, {}),
      proxy: false,
      notice,
    };
    return await read((await fetchModule(context, download)).moduleDir);
  } catch (error) {
    if (!(error instanceof EngineFailure)) throw error;
    const view = { secrets: new Secrets(sourceSecrets(source)), moduleDir: '' };
    const { message, detail } = explainFailure(`The download of ${displaySource(source)}`, error, view);
    throw new TempehError('engine', `${message}\n\n${detail}`);
  } finally {
    await removeTree(dir);
  }
}

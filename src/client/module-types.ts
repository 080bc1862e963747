import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isConfigFile } from '../formats/module/config-files.js';
import { namesIn, statOf } from '../formats/module/disk.js';
import { readFolder } from '../formats/module/folder.js';
import { moduleTypes } from '../formats/module/types.js';
import { invalid } from '../model/errors.js';
import type { EngineName } from '../model/spec.js';

/** The types of the module in a folder. Only its own configuration is read, so it needs no store and no engine. */
export async function typesOfFolder(dir: string, engine: EngineName): Promise<string> {
  if (!(await statOf(dir))?.isDirectory()) throw invalid(`The module ${dir} is not a folder. Check the path.`);
  const files = new Map<string, Uint8Array>();
  for (const name of (await namesIn(dir)).filter(isConfigFile)) {
    if ((await statOf(join(dir, name)))?.isFile()) files.set(name, await readFile(join(dir, name)));
  }
  const facts = await readFolder(dir, files, { engine });
  if (!facts) throw invalid(`${dir} holds no configuration that ${engine} reads. Check the path.`);
  return moduleTypes(facts.info);
}

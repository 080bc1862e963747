import { lstat, readFile, readlink, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { writeEntries } from '../formats/archive.js';
import { MODULES_DIR, MODULES_MANIFEST, type ModuleRecord, manifestEntry, parseManifest } from '../formats/pins.js';
import { invalid } from '../model/errors.js';
import { LIMITS, mebibytes } from '../model/limits.js';
import type { ArchiveEntry } from '../model/spec.js';
import { ifMissing, namesIn } from './cache-files.js';
import { type Reach, readSeen, refuseLinkedFolders, sees } from './sandbox/reach.js';

const CONFIG_FILE = /^[^.].*\.(tf|tofu|tftest\.hcl|tofutest\.hcl)(\.json)?$/;
/** The same in every workdir, because some modules put their files' times in the plan. Zip files need 1980 or later. */
const MODULE_MTIME_MS = Date.UTC(2020, 0, 1);

/** Sorted by key, so a module comes before those that it calls. */
export async function readModuleRecords(ctx: Reach): Promise<ModuleRecord[]> {
  const text = await readSeen(ctx, join(ctx.cwd, MODULES_MANIFEST));
  return parseManifest(text).sort((a, b) => (a.Key < b.Key ? -1 : 1));
}

/** The text of the configuration files of the root and of each installed module, by path from the root. */
export async function readConfiguration(ctx: Reach): Promise<Map<string, string>> {
  const dirs = new Set(['.', ...(await readModuleRecords(ctx)).map(({ Dir }) => Dir)]);
  return new Map((await Promise.all([...dirs].map((dir) => readConfigFiles(ctx, dir)))).flat());
}

/** The installed modules as archive entries, without what differs from one download to the next. */
export async function collectModules(ctx: Reach): Promise<ArchiveEntry[]> {
  const records = await calledModules(ctx);
  if (records.every(({ Key }) => Key === '')) return [];
  const entries = [manifestEntry(records)];
  let bytes = 0;

  async function collect(path: string): Promise<void> {
    const file = join(ctx.cwd, path);
    const found = await lstat(file).catch(ifMissing);
    if (found?.isSymbolicLink()) {
      entries.push({ path, mode: 0o777, link: await readlink(file) });
    } else if (found?.isDirectory()) {
      entries.push({ path, mode: 0o755 });
      for (const name of await namesIn(file)) if (name !== '.git') await collect(`${path}/${name}`);
    } else if (found?.isFile()) {
      bytes += found.size;
      if (bytes > LIMITS.moduleBytes) {
        throw invalid(`The modules that this one calls exceed ${mebibytes(LIMITS.moduleBytes)}. Use smaller packages.`);
      }
      entries.push({ path, mode: found.mode & 0o100 ? 0o755 : 0o644, content: await readFile(file) });
    }
  }

  for (const { Key } of records) if (Key !== '') await collect(`${MODULES_DIR}/${Key}`);
  return entries;
}

export async function replaceModules(ctx: Reach, entries: ArchiveEntry[]): Promise<void> {
  refuseLinkedFolders(ctx);
  await rm(join(ctx.cwd, MODULES_DIR), { recursive: true, force: true });
  await writeEntries(entries, ctx.cwd, { mtimeMs: MODULE_MTIME_MS });
  refuseLinkedFolders(ctx);
}

/** The engine never forgets a call that was removed. Drop those whose caller no longer so much as names them. */
async function calledModules(ctx: Reach): Promise<ModuleRecord[]> {
  const kept = new Map<string, ModuleRecord>([['', { Key: '', Source: '', Dir: '.' }]]);
  const texts = new Map<string, string>();
  for (const record of await readModuleRecords(ctx)) {
    const names = record.Key.split('.');
    const name = names.pop();
    const caller = kept.get(names.join('.'));
    // A key names a folder, and with a slash it could lead through a link.
    if (!name || name.includes('/') || !caller) continue;
    const text = texts.get(caller.Dir) ?? (await readConfigFiles(ctx, caller.Dir)).map(([, each]) => each).join('\n');
    texts.set(caller.Dir, text);
    if (text.includes(name)) kept.set(record.Key, record);
  }
  return [...kept.values()];
}

async function readConfigFiles(ctx: Reach, dir: string): Promise<[path: string, text: string][]> {
  const files: [string, string][] = [];
  const folder = resolve(ctx.cwd, dir);
  for (const name of sees(ctx, folder) ? await namesIn(folder) : []) {
    if (!CONFIG_FILE.test(name)) continue;
    // What cannot be read, such as a folder of that name, the engine cannot take for configuration either.
    const text = await readSeen(ctx, join(folder, name)).catch((error: NodeJS.ErrnoException) =>
      error.code === 'EISDIR' ? undefined : ifMissing(error),
    );
    if (text !== undefined) files.push([join(dir, name), withoutEscapes(text)]);
  }
  return files;
}

/** A label may spell its letters as escapes. The decoded text is added, so that a search finds either form. */
function withoutEscapes(text: string): string {
  const decoded = text.replace(/\\(?:u|U0000)([0-9a-fA-F]{4})/g, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return decoded === text ? text : `${text}\n${decoded}`;
}

import { lstat, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { digestOf, namesIn } from './cache-files.js';
import type { EngineContext } from './engine.js';
import { readSeen, sees } from './sandbox/reach.js';

/** HOST/NAMESPACE/TYPE/VERSION/PLATFORM/FILE */
const MIRROR_DEPTH = 6;

type Place = Pick<EngineContext, 'cwd' | 'env' | 'sandbox'>;

/** The text of every CLI configuration file that the engine might read, without comment lines. */
export async function readCliConfig(ctx: Place): Promise<string> {
  const texts = await Promise.all((await configFiles(ctx)).map((file) => readSeen(ctx, file).catch(() => '')));
  return texts.join('\n').replace(/^\s*(#|\/\/).*/gm, '');
}

/** A digest of where providers come from: the CLI configuration, and what each mirror on this disk holds. */
export async function providerSources(ctx: Place): Promise<string> {
  const config = await readCliConfig(ctx);
  const mirrors = mirrorsOf(ctx, config).map((dir) => resolve(ctx.cwd, dir));
  return digestOf([config, await Promise.all(mirrors.map((dir) => listing(ctx, dir, MIRROR_DEPTH)))]);
}

/** The CLI configuration's files and the mirrors, apart from those that are found from a workdir. */
export async function cliConfigPaths(env: Record<string, string>): Promise<string[]> {
  const named = namedFile(env);
  if (named && !isAbsolute(named)) return [];
  const place = { cwd: '/', env };
  const mirrors = mirrorsOf(place, await readCliConfig(place)).filter(isAbsolute);
  return [...(await configFiles(place)), ...mirrors.map((dir) => resolve(dir))];
}

const namedFile = (env: Record<string, string>) => env.TF_CLI_CONFIG_FILE || env.TERRAFORM_CONFIG;

async function configFiles(ctx: Place): Promise<string[]> {
  const { home, config } = userDirs(ctx);
  const named = namedFile(ctx.env);
  const files = named ? [resolve(ctx.cwd, named)] : [join(home, '.tofurc'), join(home, '.terraformrc')];
  for (const dir of named ? [] : [join(home, '.terraform.d'), join(config, 'opentofu')]) {
    const names = await namesIn(dir).catch(() => []);
    files.push(...names.filter((name) => /^tofurc$|\.tfrc(\.json)?$/.test(name)).map((name) => join(dir, name)));
  }
  return files;
}

function mirrorsOf(ctx: Place, config: string): string[] {
  const { home, data } = userDirs(ctx);
  return [
    ...[...config.matchAll(/\bpath"?\s*[=:]\s*"([^"]+)"/g)].map(([, path = '']) => path),
    join('terraform.d', 'plugins'),
    join(home, '.terraform.d', 'plugins'),
    ...[data, '/usr/local/share', '/usr/share'].flatMap((dir) => [
      join(dir, 'terraform', 'plugins'),
      join(dir, 'opentofu', 'plugins'),
    ]),
  ];
}

async function listing(ctx: Place, path: string, depth: number): Promise<unknown> {
  // Below the top only a link can lead out of sight.
  const mayLeave =
    ctx.sandbox && (depth === MIRROR_DEPTH || (await lstat(path).catch(() => undefined))?.isSymbolicLink());
  const found = mayLeave && !sees(ctx, path) ? undefined : await stat(path).catch(() => undefined);
  if (!found?.isDirectory() || depth === 0) return found && [found.size, found.mtimeMs];
  const names = await namesIn(path).catch(() => []);
  return Promise.all(names.map(async (name) => [name, await listing(ctx, join(path, name), depth - 1)]));
}

function userDirs({ env }: Place): { home: string; config: string; data: string } {
  const home = env.HOME || homedir();
  return {
    home,
    config: env.XDG_CONFIG_HOME || join(home, '.config'),
    data: env.XDG_DATA_HOME || join(home, '.local', 'share'),
  };
}

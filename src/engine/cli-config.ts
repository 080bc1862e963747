import { readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { digestOf, namesIn } from './cache-files.js';
import type { EngineContext } from './engine.js';

/** HOST/NAMESPACE/TYPE/VERSION/PLATFORM/FILE */
const MIRROR_DEPTH = 6;

/** The text of every CLI configuration file that the engine might read, without comment lines. */
export async function readCliConfig(ctx: EngineContext): Promise<string> {
  const { home, config } = userDirs(ctx);
  const named = ctx.env.TF_CLI_CONFIG_FILE || ctx.env.TERRAFORM_CONFIG;
  const files = named ? [resolve(ctx.cwd, named)] : [join(home, '.tofurc'), join(home, '.terraformrc')];
  for (const dir of named ? [] : [join(home, '.terraform.d'), join(config, 'opentofu')]) {
    const names = await namesIn(dir).catch(() => []);
    files.push(...names.filter((name) => /^tofurc$|\.tfrc(\.json)?$/.test(name)).map((name) => join(dir, name)));
  }
  const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
  return texts.join('\n').replace(/^\s*(#|\/\/).*/gm, '');
}

/** A digest of where providers come from: the CLI configuration, and what each mirror on this disk holds. */
export async function providerSources(ctx: EngineContext): Promise<string> {
  const { home, data } = userDirs(ctx);
  const config = await readCliConfig(ctx);
  const mirrors = [
    ...[...config.matchAll(/\bpath"?\s*[=:]\s*"([^"]+)"/g)].map(([, path = '']) => resolve(ctx.cwd, path)),
    join(ctx.cwd, 'terraform.d', 'plugins'),
    join(home, '.terraform.d', 'plugins'),
    ...[data, '/usr/local/share', '/usr/share'].flatMap((dir) => [
      join(dir, 'terraform', 'plugins'),
      join(dir, 'opentofu', 'plugins'),
    ]),
  ];
  return digestOf([config, await Promise.all(mirrors.map((dir) => listing(dir, MIRROR_DEPTH)))]);
}

async function listing(path: string, depth: number): Promise<unknown> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isDirectory() || depth === 0) return found && [found.size, found.mtimeMs];
  const names = await namesIn(path).catch(() => []);
  return Promise.all(names.map(async (name) => [name, await listing(join(path, name), depth - 1)]));
}

function userDirs({ env }: EngineContext): { home: string; config: string; data: string } {
  const home = env.HOME || homedir();
  return {
    home,
    config: env.XDG_CONFIG_HOME || join(home, '.config'),
    data: env.XDG_DATA_HOME || join(home, '.local', 'share'),
  };
}

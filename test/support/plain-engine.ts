import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { tools } from './tools.js';

/** Runs the engine as someone with no Tempeh would, and gives what it prints. */
export async function plain(cwd: string, args: string, engine: 'tofu' | 'terraform' = 'tofu', env = {}) {
  const all = { ...tools.env, TF_INPUT: '0', TF_CLI_ARGS: '-no-color', ...env };
  return (await execa(tools[engine], args.split(' '), { cwd, env: all, extendEnv: false })).stdout;
}

export async function applyPlainly(cwd: string, engine: 'tofu' | 'terraform' = 'tofu', env = {}): Promise<void> {
  await plain(cwd, 'init', engine, env);
  await plain(cwd, 'apply -auto-approve', engine, env);
}

export async function planPlainly(cwd: string, engine: 'tofu' | 'terraform' = 'tofu'): Promise<string> {
  await plain(cwd, 'init', engine);
  return plain(cwd, 'plan', engine);
}

export const stateIn = (dir: string) => readFileSync(join(dir, 'terraform.tfstate'), 'utf8');

/** Each resource's id, which changes if it is replaced. */
export function idsIn(state: string | Uint8Array): Record<string, string> {
  const { resources } = JSON.parse(Buffer.from(state).toString());
  type Resource = { name: string; instances: { attributes: { id: string } }[] };
  return Object.fromEntries(resources.map(({ name, instances }: Resource) => [name, instances[0]?.attributes.id]));
}

/** As Windows PowerShell redirects a program's output. */
export const asPowerShell = (text: string) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');

import { delimiter, dirname } from 'node:path';
import { expect } from 'vitest';
import type { Instance } from '../../../dist/index.js';
import type { EngineName } from '../../../src/model/spec.js';
import { olderEngine, tools } from '../../support/tools.js';
import { startWorld } from '../../support/world.js';

/** A world whose worker has that version on PATH. */
export function worldWith(name: EngineName, version: string, env: NodeJS.ProcessEnv = {}) {
  return startWorld({ env: { PATH: [dirname(olderEngine(name, version)), tools.env.PATH].join(delimiter), ...env } });
}

export const TOKEN = 'token-4f9a1c';

const SECRET = {
  known: 'upper(var.token)',
  nested: '{ list = [1, md5(var.token)] }',
  generated: 'random_password.key.result',
  // These are unknown while they are planned, and some engines lose their marks until the apply.
  encoded: 'base64encode(random_password.key.result)',
  mixed: 'sha1(join("", [var.token, random_pet.name.id]))',
};
const PLAIN = { constant: '"plain"', late: 'random_pet.name.id' };

/** Outputs that are secret only by what they come from. A root module must declare those. */
export function secretsModule(root = false): string {
  const outputs = (values: object, more = '') =>
    Object.entries(values).map(([name, value]) => `output "${name}" {\n  value = ${value}\n  ${more}\n}\n`);
  return [
    'variable "token" { sensitive = true }\n',
    'variable "generation" { default = 1 }\n',
    'resource "random_password" "key" {\n  length = 20\n  special = false\n  keepers = { n = var.generation }\n}\n',
    'resource "random_pet" "name" { keepers = { n = var.generation } }\n',
    ...outputs(SECRET, root ? 'sensitive = true' : ''),
    ...outputs(PLAIN),
  ].join('');
}

/** Each output of `secretsModule` is marked rightly, and no secret one is in `shown` or in what the instance shows. */
export async function expectMasked(instance: Instance, ...shown: unknown[]): Promise<void> {
  const outputs = await instance.outputs({ showSecrets: true });
  for (const name of Object.keys(PLAIN)) expect(outputs[name]?.sensitive, name).toBe(false);
  const text = JSON.stringify([shown, await instance.outputs(), await instance.state.show(), await instance.logs()]);
  expect(text).not.toContain(TOKEN);
  for (const name of Object.keys(SECRET)) {
    const { value, sensitive } = outputs[name] ?? {};
    expect(sensitive, name).toBe(true);
    expect(text, name).not.toContain(typeof value === 'string' ? value : (value as { list: string[] }).list[1]);
  }
}

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { tryPort } from '../../../dist/worker/embedded/ports.js';
import { each } from '../../../src/model/each.js';
import { NODE_FLAGS } from '../../support/node-flags.js';
import { idsIn } from '../../support/plain-engine.js';
import { scratch, tools } from '../../support/tools.js';
import { CLI, folderWith, startWorld, until } from '../../support/world.js';

const TENANTS = Array.from({ length: 20 }, (_, index) => `tenant-${index + 1}`);
const UNITS = ['network', ...TENANTS];

async function startMoto(): Promise<string> {
  const port = await tryPort(0);
  const options = { env: tools.env, extendEnv: false, stdio: 'ignore', reject: false } as const;
  const moto = execa('moto_server', ['-H', '127.0.0.1', '-p', String(port)], options);
  onTestFinished(async () => void (moto.kill('SIGKILL') && (await moto)));
  const url = `http://127.0.0.1:${port}`;
  await until('moto has made the bucket', async () => {
    if (moto.pid === undefined || moto.exitCode !== null) throw new Error('moto_server did not start.');
    return (await fetch(`${url}/states`, { method: 'PUT' }).catch(() => undefined))?.ok;
  });
  return url;
}

const unit = (module: string, rest = '') => `
  include "root" { path = find_in_parent_folders("root.hcl") }
  terraform { source = "../../modules//${module}" }
  ${rest}`;

const tenantUnit = (name: string) =>
  unit(
    'tenant',
    `dependency "network" { config_path = "../network" }
    inputs = { name = "${name}", network_id = dependency.network.outputs.id }`,
  );

const PLACEHOLDER = 'terraform {\n backend "s3" {}\n}';

const tree = (endpoint: string) => ({
  'modules/network/main.tf': `${PLACEHOLDER}
    resource "terraform_data" "network" {}
    output "id" { value = terraform_data.network.id }`,
  'modules/tenant/main.tf': `${PLACEHOLDER}
    variable "name" { type = string }
    variable "network_id" { type = string }
    resource "terraform_data" "database" { triggers_replace = [var.name, var.network_id] }
    resource "terraform_data" "app" { input = terraform_data.database.id }
    output "app" { value = terraform_data.app.id }`,
  'live/root.hcl': `remote_state {
      backend = "s3"
      config = {
        bucket                      = "states"
        key                         = "\${path_relative_to_include()}/terraform.tfstate"
        region                      = "us-east-1"
        endpoints                   = { s3 = "${endpoint}" }
        use_path_style              = true
        skip_credentials_validation = true
        skip_requesting_account_id  = true
        skip_metadata_api_check     = true
      }
    }`,
  'live/network/terragrunt.hcl': unit('network'),
  ...Object.fromEntries(TENANTS.map((name) => [`live/${name}/terragrunt.hcl`, tenantUnit(name)])),
  'tempeh.yaml': [
    'instances:',
    '  network: { module: ./modules/network }',
    ...TENANTS.map(
      (name) =>
        `  ${name}: { module: ./modules/tenant, inputs: { name: ${name}, network_id: { $output: network.id } } }`,
    ),
  ].join('\n'),
});

it('brings in 20 Terragrunt tenants from S3 with empty plans, though the first try is killed', async () => {
  const [world, endpoint] = await Promise.all([startWorld(), startMoto()]);
  const cwd = folderWith(tree(endpoint));
  const env = {
    ...tools.env,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: 'mock',
    AWS_SECRET_ACCESS_KEY: 'mock',
    TG_TF_PATH: tools.tofu,
    TG_NON_INTERACTIVE: 'true',
  };
  const terragrunt = (args: string) => execa('terragrunt', args.split(' '), { cwd, env, extendEnv: false });
  await terragrunt('run --all --parallelism 4 --working-dir live -- apply');
  const states = scratch();
  const pull = async (name: string) => {
    const { stdout } = await terragrunt(`run --working-dir live/${name} -- state pull`);
    writeFileSync(join(states, `${name}.tfstate`), stdout);
    return idsIn(stdout);
  };
  const ids = await each(UNITS, pull, 4);

  const args = ['adopt', '-f', 'tempeh.yaml', '--states', states];
  const killed = execa(process.execPath, [...NODE_FLAGS, CLI, ...args, '--concurrency', '4'], {
    ...{ cwd, env: world.env, extendEnv: false, reject: false },
  });
  for await (const line of killed.iterable({ from: 'stderr' }))
    if (/^tenant-\d+: adopted/.test(line)) killed.kill('SIGKILL');
  expect((await killed).signal).toBe('SIGKILL');

  const again = await world.cli([...args, '--json'], { cwd });
  expect(again.stderr).toMatch(/^(tenant-\d+: adopted\n?)+$/);
  const { ok, instances } = JSON.parse(again.stdout);
  expect(ok).toBe(true);
  const results = instances.map(({ outcome, plan }: { outcome: string; plan?: { changed: boolean } }) =>
    [outcome, plan?.changed].join(' ').trim(),
  );
  expect(new Set(results)).toEqual(new Set(['skipped', 'adopted false']));

  expect(await each(UNITS, async (name) => idsIn(await world.tempeh.instance(name).state.pull()))).toEqual(ids);
  const up = await world.tempeh.up({ file: join(cwd, 'tempeh.yaml'), dryRun: true });
  expect(up.instances.map(({ outcome }) => outcome)).toEqual(UNITS.map(() => 'unchanged'));
}, 600_000);

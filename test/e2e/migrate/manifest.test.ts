import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import type { AdoptionReport } from '../../../dist/index.js';
import { readSettings } from '../../../src/model/settings.js';
import { openStore } from '../../../src/store/open.js';
import { applyPlainly, asPowerShell, idsIn, stateIn } from '../../support/plain-engine.js';
import { folderWith, startWorld, type World } from '../../support/world.js';

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: { PW: 'correct-horse' } });
});

/** The state that a plain engine leaves of these files. */
async function stateOf(files: Record<string, string>, engine: 'tofu' | 'terraform' = 'tofu', env = {}) {
  const dir = folderWith(files);
  await applyPlainly(dir, engine, env);
  return stateIn(dir);
}

const withLineage = (state: string, lineage: string) => JSON.stringify({ ...JSON.parse(state), lineage }, null, 2);

function project(files: Record<string, string | Uint8Array>) {
  const cwd = folderWith(files);
  const file = join(cwd, 'tempeh.yaml');
  const states = join(cwd, 'states');
  const rewrite = (from: string, to: string) => writeFileSync(file, readFileSync(file, 'utf8').replaceAll(from, to));
  return { cwd, file, states, rewrite, cli: (args: string) => world.cli(args.split(' '), { cwd }) };
}

const outcomes = ({ instances }: { instances: { name: string; outcome: string }[] }) =>
  Object.fromEntries(instances.map(({ name, outcome }) => [name, outcome]));
const rowOf = ({ instances }: AdoptionReport, name: string) => instances.find((one) => one.name === name);
const idsOf = async (name: string) => idsIn(await world.tempeh.instance(name).state.pull());

const PLAIN = 'resource "terraform_data" "db" {}\noutput "id" { value = terraform_data.db.id }\n';
let plainState: string;
beforeAll(async () => {
  plainState = await stateOf({ 'main.tf': PLAIN });
});

describe('adopt -f', () => {
  it('previews without keeping a state, adopts each row as `up` would have made it, and then skips it', async () => {
    const tenant = `terraform {
        backend "local" {}
      }
      variable "network" {}
      variable "pw" { sensitive = true }
      resource "terraform_data" "db" { triggers_replace = var.network }
      output "id" { value = terraform_data.db.id }\n`;
    const env = { TF_VAR_network: idsIn(plainState).db, TF_VAR_pw: 'correct-horse' };
    const [byTofu, byTerraform] = await Promise.all([
      stateOf({ 'main.tf': tenant }, 'tofu', env),
      stateOf({ 'main.tf': tenant }, 'terraform', env),
    ]);
    const { cwd, file, states, cli } = project({
      'network/main.tf': PLAIN,
      'tenant/main.tf': tenant,
      'states/net.tfstate': plainState,
      'states/acme.tfstate': asPowerShell(byTofu),
      'states/globex.tfstate': byTerraform,
      'tempeh.yaml': `
        x-tenant: &tenant { module: ./tenant, secrets: { pw: "env:PW" }, inputs: { network: { $output: net.id } } }
        instances:
          net: { module: ./network, root: true, protect: true }
          acme: { <<: *tenant, labels: { tier: prod }, ttl: 48h }
          globex: { <<: *tenant, engine: terraform, dependsOn: [acme] }`,
    });

    const dry = await cli('adopt -f tempeh.yaml --states states --dry-run');
    expect(dry.stdout).toMatch(/net +planned +1 +empty\nacme +planned +1 +empty\nglobex +planned +1 +empty/);
    expect(dry.stdout).toMatch(/acme:\n.*destroyed (48h|2d) after its adoption/);
    const store = await openStore(readSettings(world.env), () => undefined);
    const keys = (await store.list('')).map(({ key }) => key);
    expect(keys.filter((key) => /^(records|instances)\//.test(key))).toEqual([]);
    const stored = Buffer.concat(await Promise.all(keys.map(async (key) => (await store.get(key)) as Uint8Array)));
    expect(stored.toString()).not.toMatch(new RegExp(`"lineage"|${idsIn(byTofu).db}|${idsIn(byTerraform).db}`));

    const adopted = await world.tempeh.adopt({ file, states });
    expect(adopted.instances.map(({ outcome, plan }) => [outcome, plan?.changed])).toEqual(
      Array(3).fill(['adopted', false]),
    );
    expect([await idsOf('acme'), await idsOf('globex')]).toEqual([idsIn(byTofu), idsIn(byTerraform)]);
    expect((await world.tempeh.up({ file, changed: true, dryRun: true })).instances).toEqual([]);
    expect((await world.tempeh.list({ labels: { tier: 'prod' } })).map(({ name }) => name)).toEqual(['acme']);
    expect((await world.tempeh.instance('acme').status()).expiresAt).toBeTruthy();
    await expect(world.tempeh.instance('net').forget()).rejects.toThrow(/net is protected/);
    await expect(world.tempeh.instance('acme').destroy()).rejects.toThrow(/depend on it: globex/);

    // A root module would refuse this output.
    appendFileSync(join(cwd, 'tenant/main.tf'), 'output "url" { value = "db://${var.pw}" }');
    expect(outcomes(await world.tempeh.up({ file }))).toEqual({ net: 'unchanged', acme: 'applied', globex: 'applied' });

    await world.tempeh.instance('globex').destroy();
    rmSync(join(states, 'net.tfstate'));
    expect(outcomes(await world.tempeh.adopt({ file, states }))).toEqual({
      net: 'skipped',
      acme: 'skipped',
      globex: 'skipped',
    });
    const later = JSON.stringify({ ...JSON.parse(byTofu.replaceAll(idsIn(byTofu).db as string, 'newer')), serial: 9 });
    writeFileSync(join(states, 'acme.tfstate'), later);
    expect(await world.tempeh.adopt({ file, states, names: ['acme'] })).toMatchObject({
      ok: false,
      instances: [{ outcome: 'differs', reason: expect.stringContaining('old backend may still be in use') }],
    });
  });

  it('names the cause for each state that it cannot take, and takes the rest', async () => {
    const foreign = (lineage: string) => withLineage(plainState.replace('"db"', '"other"'), lineage);
    const causes: [string, string | undefined, RegExp][] = [
      ['missing', undefined, /missing\.tfstate does not exist/],
      ['empty', '', /empty\.tfstate: The state is empty/],
      ['blank', '{"version":4,"serial":1,"lineage":"blank"}', /blank\.tfstate holds nothing/],
      [
        'sealed',
        '{"serial":1,"lineage":"x","encrypted_data":"AA==","encryption_version":"v0"}',
        /encrypted by OpenTofu/,
      ],
      ['retyped', '{"version":"4","serial":"1","lineage":"x"}', /version is not written as a whole number/],
      ['twin-a', withLineage(plainState, 'twin'), /same lineage as the state of twin-b/],
      ['twin-b', withLineage(plainState, 'twin'), /same lineage as the state of twin-a/],
      ['foreign', foreign('one'), /none of the state's resources \(terraform_data\.other\)/],
      ['foreign-root', foreign('two'), /none of the state's resources/],
    ];
    const { cli } = project({
      'module/main.tf': PLAIN,
      'module/terraform.tfvars': '',
      ...Object.fromEntries(
        causes.flatMap(([name, text]) => (text === undefined ? [] : [[`states/${name}.tfstate`, text]])),
      ),
      'states/sound.tfstate': withLineage(plainState, 'sound'),
      'states/waits.tfstate': withLineage(plainState, 'waits'),
      'states/stray.tfstate': plainState,
      'tempeh.yaml': JSON.stringify({
        defaults: { module: './module' },
        instances: {
          ...Object.fromEntries(causes.map(([name]) => [name, name.endsWith('root') ? { root: true } : {}])),
          sound: {},
          waits: { dependsOn: ['empty'] },
        },
      }),
    });
    const { stdout, exitCode } = await cli('adopt -f tempeh.yaml --states states --json --reason moving');
    const report: AdoptionReport = JSON.parse(stdout);
    expect(exitCode).toBe(1);
    for (const [name, , cause] of causes)
      expect(rowOf(report, name)).toMatchObject({ outcome: 'failed', reason: expect.stringMatching(cause) });
    expect(outcomes(report)).toMatchObject({ sound: 'adopted', waits: 'blocked' });
    expect(rowOf(report, 'sound')?.notes.join()).toContain('Only a root reads terraform.tfvars');
    expect(await world.tempeh.audit({ instance: 'sound' })).toMatchObject([{ action: 'adopt', reason: 'moving' }]);
    expect(report.strayFiles).toEqual(['states/stray.tfstate']);
    expect((await world.tempeh.list()).filter(({ name }) => causes.some(([bad]) => bad === name))).toEqual([]);
  });

  it('takes one call out of a state, with its aliased providers and outputs, and names what no row takes', async () => {
    const tenant = `terraform {
        required_providers {
          random = { source = "hashicorp/random", configuration_aliases = [random.eu] }
        }
      }
      resource "random_pet" "name" { provider = random.eu }
      resource "terraform_data" "app" { input = random_pet.name.id }
      output "name" { value = random_pet.name.id }`;
    const state = await stateOf({
      'tenant/main.tf': tenant,
      'main.tf': `provider "random" { alias = "old" }
        resource "terraform_data" "shared" {}
        module "tenant" {
          source    = "./tenant"
          for_each  = toset(["east", "west", "unlisted"])
          providers = { random.eu = random.old }
        }
        output "east" { value = module.tenant["east"].name }`,
    });
    const { file, states } = project({
      'tenant/main.tf': tenant,
      'states/east.tfstate': state,
      'states/west.tfstate': state,
      'tempeh.yaml': 'defaults: { module: ./tenant, providers: { random.eu: {} } }\ninstances: { east: {}, west: {} }',
    });
    const refusal = async (fromModule?: string) =>
      (await world.tempeh.adopt({ file, states, names: ['east'], fromModule })).instances[0]?.reason;
    expect(await refusal()).toContain('name that call with --from-module');
    expect(await refusal('module.tenant')).toContain('one that it has: module.tenant["east"]');

    const { instances } = await world.tempeh.adopt({ file, states, fromModule: 'module.tenant["{name}"]' });
    const outside = ['terraform_data.shared', 'module.tenant["unlisted"]'];
    expect(instances).toMatchObject(
      Array(2).fill({ outcome: 'adopted', resources: 2, plan: { changed: false }, outside }),
    );
    expect(instances[0]?.notes.join()).toMatch(/left out: terraform_data\.shared.*outputs \(east\).*random\.old/);
    expect(await world.tempeh.instance('east').outputs()).toMatchObject({ name: JSON.parse(state).outputs.east });
    expect(outcomes(await world.tempeh.up({ file }))).toEqual({ east: 'unchanged', west: 'unchanged' });
  });
});

describe('a row and its instance', () => {
  it('warns of a row that looks renamed, and renames it as the warning says', async () => {
    const { file, states, rewrite, cli } = project({
      'module/main.tf': `${PLAIN}variable "size" {}`,
      'states/after.tfstate': withLineage(plainState, 'stale'),
      'tempeh.yaml': 'name: renames\ndefaults: { module: ./module }\ninstances:\n  before: { inputs: { size: 1 } }\n',
    });
    await world.tempeh.up({ file });
    await world.tempeh.instance('before').set({ labels: { by: 'hand' } });
    const ids = await idsOf('before');
    rewrite('  before:', '  unlike: { inputs: { size: 2 } }\n  after:');

    const { stdout } = await cli('up --dry-run');
    expect(stdout.match(/\w+ looks like \w+/g)).toEqual(['after looks like before']);
    expect(stdout).toContain('`tempeh forget before`, then `tempeh adopt after --from-instance before`');
    expect((await cli('adopt after --from-instance before')).stdout).toContain('before still manages its resources');
    await world.tempeh.instance('before').forget();
    expect((await cli('adopt after --from-instance before')).stdout).toMatch(/after +adopted +1 +empty/);
    expect((await cli('adopt after --from-instance before')).stdout).toMatch(/after +skipped/);
    expect(await idsOf('after')).toEqual(ids);
    expect((await world.tempeh.list({ labels: { by: 'hand' } })).map(({ name }) => name)).toContain('after');
    expect(outcomes(await world.tempeh.up({ file, names: ['after'] }))).toEqual({ after: 'unchanged' });

    await world.tempeh.instance('after').forget();
    const stale = await world.tempeh.adopt({ file, states, names: ['after'], dryRun: true });
    expect(stale.instances[0]?.notes.join()).toContain('lacks 1 of the resources that after had');
  });

  it('says that an instance adopted by itself is still a root, and converts it', async () => {
    const { cwd, file, states, cli } = project({
      'module/main.tf': `${PLAIN}variable "pw" { sensitive = true }\n`,
      'states/single.tfstate': withLineage(plainState, 'single'),
      'tempeh.yaml': 'instances: { single: { module: ./module, secrets: { pw: "env:PW" } } }',
    });
    const adopted = await cli('adopt single --module ./module --state states/single.tfstate --secret pw=env:PW');
    expect(adopted.stderr).toContain('The folder runs as the root module');
    expect((await world.tempeh.adopt({ file, states })).instances[0]?.notes.join()).toContain('runs as a root module');
    appendFileSync(join(cwd, 'module/main.tf'), 'output "url" { value = "db://${var.pw}" }');
    expect((await world.tempeh.up({ file })).instances).toMatchObject([
      { outcome: 'failed', reason: expect.stringContaining('runs as a root module') },
    ]);

    await world.tempeh.instance('single').forget();
    await world.tempeh.adopt({ file, names: ['single'], fromInstance: 'single' });
    expect(outcomes(await world.tempeh.up({ file }))).toEqual({ single: 'applied' });
    expect(await idsOf('single')).toEqual(idsIn(plainState));
    await expect(world.tempeh.instance('single').state.restore(1)).rejects.toThrow(/foreign state/);
  });
});

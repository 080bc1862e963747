import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe, expect, it } from 'vitest';
import { applyPlainly, asPowerShell, idsIn, plain, planPlainly, stateIn } from '../../support/plain-engine.js';
import { newShape, oldShape, secret, stack } from '../../support/pulumi-stack.js';
import { scratch } from '../../support/tools.js';
import { bytesUnder, fixture, folderWith, startWorld, textOf, until, type World } from '../../support/world.js';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
const newFolder = () => join(scratch(), 'way out');

describe('a root module', () => {
  const config = (more = '') => `
    terraform {
      backend "local" { path = "old/place.tfstate" }
    }
    provider "random" {}
    variable "greeting" {}
    variable "seconds" {}
    resource "random_pet" "name" {}
    resource "terraform_data" "page" { input = "\${var.greeting} \${var.seconds} \${file("motd")}" }
    resource "random_integer" "port" {
      min = 1
      max = 9
    }
    import {
      to = random_integer.port
      id = "7,1,9"
    }
    moved {
      from = random_pet.old
      to   = random_pet.name
    }
    output "page" { value = terraform_data.page.output }
    ${more}`;

  it('comes in from plain tofu, changes, and goes out again with nothing replaced', async () => {
    const dir = folderWith({
      'main.tf': config(),
      motd: 'hi',
      'terraform.tfvars': 'greeting = "a"',
      'x.auto.tfvars': 'seconds = 60*60',
    });
    await applyPlainly(dir);
    const input = await plain(dir, 'state pull');
    const before = bytesUnder(dir);

    const adopted = await world.cli(['adopt', 'trip', '--module', dir, '--state', '-'], { input });
    expect(adopted.all).toMatch(/3 resources[\s\S]*first plan is empty[\s\S]*old backend must no longer be used/);
    expect(bytesUnder(dir)).toBe(before);
    const trip = world.tempeh.instance('trip');
    expect((await trip.status()).status).toBe('ready');
    await expect(trip.adopt({ module: dir, state: input })).rejects.toThrow(/already manages a state/);

    writeFileSync(join(dir, 'main.tf'), config('resource "terraform_data" "added" {}'));
    const { plan, outputs } = await trip.apply({ module: dir, vars: { greeting: 'b' } });
    expect(plan?.changes.map(({ action }) => action).sort()).toEqual(['create', 'update']);
    expect(outputs.page).toBe('b 3600 hi');

    const out = newFolder();
    expect((await world.cli(['export', 'trip', out])).stderr).toContain('holds secrets');
    expect(statSync(out).mode & 0o777).toBe(0o700);
    expect(await planPlainly(out)).toContain('No changes.');
    expect(idsIn(stateIn(out))).toEqual({ ...idsIn(input), added: expect.any(String) });
    await expect(trip.export(out)).rejects.toThrow(/not empty/);
    await trip.forget();
    expect((await trip.status()).status).toBe('forgotten');

    expect((await trip.adopt({ module: out, state: stateIn(out) })).plan.changed).toBe(false);
  });

  it.each([
    ['terraform', 'tofu'],
    ['terraform', 'terraform'],
    ['tofu', 'terraform'],
  ] as const)('is taken from %s by %s, with a module beside it', async (from, engine) => {
    const top = folderWith({
      'prod/main.tf': 'module "a" { source = "../a" }',
      'a/main.tf': 'resource "random_pet" "a" {}',
    });
    const dir = join(top, 'prod');
    await applyPlainly(dir, from);
    const instance = world.tempeh.instance(`${from}-${engine}`);
    expect((await instance.adopt({ module: dir, state: asPowerShell(stateIn(dir)), engine })).plan.changed).toBe(false);
    const out = newFolder();
    expect((await instance.export(out)).directory).toBe(join(out, 'prod'));
    expect(await planPlainly(join(out, 'prod'), engine)).toContain('No changes.');
  });

  it('has its encryption, its workspace and its absolute path named', async () => {
    const dir = folderWith({
      'main.tf': `
        terraform {
          encryption {
            key_provider "pbkdf2" "k" { passphrase = "correct horse battery staple" }
            method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
            state {
              method   = method.aes_gcm.m
              enforced = true
            }
            plan { method = method.aes_gcm.m }
          }
        }
        resource "terraform_data" "a" { input = [abspath(path.module), terraform.workspace] }`,
    });
    await applyPlainly(dir);
    const instance = world.tempeh.instance('sealed');
    await expect(instance.apply({ module: dir, root: true })).rejects.toThrow(/a second time/);
    await expect(instance.adopt({ module: dir, state: stateIn(dir) })).rejects.toThrow(/encrypted.*state pull/);
    const { notes, plan } = await instance.adopt({ module: dir, state: await plain(dir, 'state pull') });
    expect(notes.join()).toMatch(/absolute path.*workspace.*encryption/);
    expect((await instance.status()).status).toBe('awaiting-approval');
    await instance.approve(plan.planId as string);
    expect(Object.keys(idsIn(await instance.state.pull()))).toEqual(['a']);
  });

  it('is told to mark an output that shows a secret', async () => {
    const module = folderWith({ 'main.tf': 'variable "a" {}\noutput "a" { value = var.a }' });
    const planned = world.tempeh.instance('shown').plan({ module, root: true, secrets: { a: 'hunter2' } });
    await expect(planned).rejects.toThrow(/--secret is sensitive too, so add `sensitive = true`/);
  });
});

describe('a wrapped instance', () => {
  const module = () =>
    folderWith({
      'main.tf': `
        variable "token" {}
        variable "size" {}
        resource "local_file" "note" {
          filename = "\${path.module}/note.txt"
          content  = "\${var.token} \${var.size}"
        }
        resource "terraform_data" "spare" {}`,
    });

  it('is checked out, edited by hand, checked in and restored', async () => {
    const hand = world.tempeh.instance('hand');
    await hand.apply({
      module: module(),
      secrets: { token: 'hunter2' },
      env: { TF_VAR_size: '2', MODE: "it's", 'A-B': 'c' },
    });
    const out = newFolder();
    const { stateFile } = await hand.export(out, { checkOut: true });
    expect((await hand.status()).status).toBe('checked-out');
    await expect(hand.apply()).rejects.toThrow(/checked out/);
    await expect(hand.refresh()).rejects.toThrow(/checked out/);
    expect(await planPlainly(out)).toContain('No changes.');
    const workflow = world.temporal.workflow.getHandle('tempeh/hand');
    await workflow.executeUpdate('submit', { args: [{ id: 'sweep', kind: 'check' }] });
    expect(await until('the check ends', () => workflow.query('result', 'sweep'))).toMatchObject({
      outcome: 'skipped',
    });
    const sourced = await execa('sh', ['-c', '. ./tempeh.env; echo "$MODE"'], { cwd: out });
    expect(sourced).toMatchObject({ stdout: "it's", stderr: expect.stringContaining('env A-B=VALUE') });

    const first = stateIn(out);
    await plain(out, 'state rm module.main.terraform_data.spare');
    writeFileSync(stateFile, asPowerShell(stateIn(out)));
    expect((await world.cli(['state', 'push', 'hand', stateFile])).all).toMatch(
      /no longer managed: terraform_data.spare.*Saved state version 2/s,
    );
    expect((await hand.status()).status).toBe('ready');
    expect(idsIn(await hand.state.pull())).not.toHaveProperty('spare');

    expect(await hand.state.restore(1)).toMatchObject({ added: ['terraform_data.spare'], removed: [] });
    expect(idsIn(await hand.state.pull())).toEqual(idsIn(first));
    const { serial } = JSON.parse(first);
    expect((await hand.history()).map((entry) => entry.serial)).toEqual([serial, serial + 1, serial + 2]);

    await hand.export(newFolder(), { checkOut: true });
    expect(await hand.cancel()).toEqual({ cancelled: 'check-out' });
    expect((await hand.status()).status).toBe('ready');
  });

  it('refuses each kind of wrong state in its own words', async () => {
    const hand = world.tempeh.instance('hand');
    const text = Buffer.from(await hand.state.pull()).toString();
    const edited = (change: object) => JSON.stringify({ ...JSON.parse(text), ...change });
    const wrong: [string, RegExp][] = [
      ['', /is empty/],
      [text.slice(0, 200), /truncated/],
      ['{"serial":9,"lineage":"a","encrypted_data":"x"}', /encrypted/],
      [edited({ lineage: 'other' }), /foreign/],
      [edited({ serial: 0 }), /older/],
      [edited({ resources: [] }), /other content/],
      [edited({ version: 5 }), /newer than Tempeh reads/],
    ];
    for (const [state, message] of wrong) await expect(hand.state.push(state)).rejects.toThrow(message);
    expect(await hand.history()).toHaveLength(3);
    await hand.state.push(edited({ serial: 0 }), { force: true });
    expect((await hand.history()).at(-1)).toMatchObject({ version: 4, forced: true });
  });

  it('is taken back into its own layout after it was forgotten', async () => {
    const hand = world.tempeh.instance('hand');
    await hand.forget();
    const given = { module: module(), secrets: { token: 'hunter2' }, vars: { size: '2' } };
    const { plan } = await hand.adopt({ ...given, state: await hand.state.pull() });
    expect(plan.changes.map(({ address }) => address)).not.toContain('terraform_data.spare');
    expect(plan.changes.map(({ action }) => action)).not.toContain('delete');

    const twin = await world.tempeh.instance('twin').adopt({ ...given, state: await hand.state.pull() });
    expect(twin.notes).toContainEqual(expect.stringContaining('hand manages a state of the same lineage'));
  });
});

describe('a module of a Pulumi stack', () => {
  const token = 'pulumi-hunter2';
  let parts: Parameters<typeof newShape>[0];
  let module: string;
  beforeAll(async () => {
    const outputs = ['host', 'digest'].flatMap((name) => [
      [name, { value: `\${jsondecode(nonsensitive(jsonencode(module.orders.${name})))}` }],
      [`internal_output_is_secret_${name}`, { value: `\${issensitive(jsonencode(module.orders.${name}))}` }],
    ]);
    const dir = folderWith({
      'db/main.tf': `
        variable "name-prefix" {}
        variable "token" {}
        resource "random_pet" "host" { prefix = var.name-prefix }
        resource "terraform_data" "login" { input = var.token }
        output "host" { value = tolist([random_pet.host.id]) }
        output "digest" { value = sha1(var.token) }`,
      'pulumi.tf.json': JSON.stringify({
        resource: { terraform_data: { unknown_proxy: {} } },
        locals: { local1: token },
        module: { orders: { source: './db', 'name-prefix': 'a$${b}', token: '${sensitive(local.local1)}' } },
        output: Object.fromEntries(outputs),
      }),
    });
    await applyPlainly(dir);
    module = join(dir, 'db');
    const lock = readFileSync(join(dir, '.terraform.lock.hcl'), 'utf8');
    parts = {
      name: 'orders',
      state: secret(stateIn(dir)),
      lock,
      inputs: { name_prefix: 'a$${b}', token: secret(token) },
    };
  });

  it.each([
    ['old', oldShape],
    ['new', newShape],
  ])('comes in from the %s shape with an empty plan and its secrets kept', async (name, shape) => {
    const file = join(folderWith({ 'stack.JSON': stack(shape(parts), { random: '{}' }) }), 'stack.JSON');
    const { stdout, all } = await world.cli(['adopt', name, '--module', module, '--pulumi', file, '--json']);
    expect(JSON.parse(stdout), all).toMatchObject({ resources: 2, plan: { changed: false } });
    const instance = world.tempeh.instance(name);
    const outputs = {
      host: { value: [expect.stringMatching(/^a\$\{b\}-/)], sensitive: false },
      digest: { sensitive: true },
    };
    expect(await instance.outputs()).toMatchObject(outputs);
    await instance.apply({ vars: { token: 'another-secret' } });
    expect(await instance.outputs()).toMatchObject(outputs);
    const seen = [
      all,
      textOf(await world.events(`tempeh/${name}`)),
      JSON.stringify(await instance.state.show({ version: 1 })),
    ];
    expect(seen.join()).not.toContain(token);
  });
});

describe('variable files', () => {
  const echo = fixture('echo');
  const expected = readFileSync(join(echo, 'expected.json'), 'utf8');
  const exactly = (json: string) => JSON.parse(json.replace(/\d{16}/, '"$&"'));

  it.each(readdirSync(join(echo, 'var-files')))('%s reaches the module digit for digit', async (file) => {
    const args = ['apply', file, '--module', join(echo, 'module'), '--var-file', join(echo, 'var-files', file)];
    const { stdout, stderr } = await world.cli([...args, '--yes', '--json']);
    expect(exactly(stdout).outputs.all.value, stderr).toEqual(exactly(expected));
  });

  it('are read in order, with constant expressions worked out by the engine', async () => {
    const later = join(folderWith({ 'a b.TFVARS': 'big = 9007199254740993 + 60*60\nzip = "0${3 + 4}"' }), 'a b.TFVARS');
    const varFiles = [join(echo, 'var-files', 'plain.yaml'), later];
    const instance = world.tempeh.instance('computed');
    const { outputs } = await instance.apply({
      module: join(echo, 'module'),
      varFiles,
      vars: { tags: '{ a = 1 + 1 }' },
    });
    expect(outputs.all).toMatchObject({ big: 9007199254744593n, zip: '07', tags: { a: '2' } });
    expect((await instance.state.show()).outputs.all?.value).toEqual(outputs.all);
    expect((await world.cli(['state', 'show', 'computed'])).stdout).toContain('= 9007199254744593\n');
    const out = newFolder();
    await instance.export(out);
    expect(await planPlainly(out)).toContain('No changes.');
    expect(existsSync(join(out, 'tempeh.env'))).toBe(false);
  });
});

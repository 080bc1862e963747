import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, describe, expect, it } from 'vitest';
import { scratch, tools } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';

let world: World;

beforeAll(async () => {
  world = await startWorld();
});

const running = (command: string) => `resource "terraform_data" "x" {
    provisioner "local-exec" { command = ${JSON.stringify(command)} }
  }`;

describe("a module's program", () => {
  it('is told of when it asks git, and never gets the answer of a repository above the workdir', async () => {
    const git = execa({ cwd: world.home, env: tools.env, extendEnv: false });
    await git`git init`;
    await git`git -c user.name=test -c user.email=test@example.com commit --allow-empty -m home`;
    const module = folderWith({
      'main.tf': `data "external" "rev" { program = ["sh", "rev.sh"] }
        output "rev" { value = data.external.rev.result.rev }`,
      'rev.sh': `printf '{"rev": "%s"}' "$(git rev-parse --short HEAD)"`,
    });
    expect(await world.tempeh.instance('git').plan({ module, preview: true })).toMatchObject({
      outputs: [{ after: '""' }],
      warnings: [{ summary: "A program asked git, and the module's copy is no repository" }],
    });
  });

  it('is named if it is ended in the background, with a remedy that works', async () => {
    const dir = scratch();
    const waits = (name: string) =>
      `sh -c 'while [ -d ${dir} ] && [ ! -e ${dir}/go ]; do sleep 0.1; done; touch ${dir}/${name}'`;
    const quiet = '</dev/null >/dev/null 2>&1 &';
    const apply = (name: string, command: string) =>
      world.cli(['apply', name, '--module', folderWith({ 'main.tf': running(command) }), '--yes']);
    expect((await apply('ended', `nohup ${waits('ended')} ${quiet}`)).all).toMatch(
      /process was ended with the run: sh.*setsid/s,
    );
    expect((await apply('kept', `cd / && setsid ${waits('kept')} ${quiet} sleep 1`)).all).not.toContain('Warning');
    folderWith({ go: '' }, dir);
    await expect.poll(() => existsSync(join(dir, 'kept')), { timeout: 60_000 }).toBe(true);
    expect(existsSync(join(dir, 'ended'))).toBe(false);
  });

  it('may leave a tunnel open for the rest of the run', async () => {
    const pid = join(scratch(), 'pid');
    const module = folderWith({
      'main.tf': `resource "terraform_data" "first" {}
        data "external" "open" {
          depends_on = [terraform_data.first]
          program    = ["sh", "-c", "sleep 120 >/dev/null 2>&1 & echo $! > ${pid}; echo {}"]
        }
        resource "time_sleep" "later" {
          create_duration = "1s"
          depends_on      = [data.external.open]
        }
        resource "terraform_data" "uses" {
          depends_on = [time_sleep.later]
          provisioner "local-exec" { command = "ps -o stat= -p $(cat ${pid}) | grep -v Z" }
        }`,
    });
    expect((await world.tempeh.instance('tunnel').apply({ module })).changed).toBe(true);
  });

  it('can run an engine of its own, and is told what to unset if it goes round PATH', async () => {
    const files = (engine: string) => ({
      'main.tf': `resource "random_id" "i" { byte_length = 2 }
        ${running(`cd sub && ${engine} init && ${engine} apply -auto-approve`)}`,
      'sub/main.tf': 'resource "random_pet" "p" {}',
    });
    const instance = world.tempeh.instance('nested');
    await instance.apply({ module: folderWith(files('tofu')) });
    const { resources } = await instance.state.show();
    expect(resources.map(({ address }) => address)).toEqual(['random_id.i', 'terraform_data.x']);
    const { directory } = await instance.export(join(scratch(), 'out'));
    expect(readFileSync(join(directory, 'sub/terraform.tfstate'), 'utf8')).toContain('random_pet');
    await expect(world.tempeh.instance('direct').apply({ module: folderWith(files(tools.tofu)) })).rejects.toThrow(
      'TF_REATTACH_PROVIDERS and TF_HTTP_ADDRESS',
    );
  });
});

describe('masking', () => {
  const module = () =>
    folderWith({
      'main.tf': `variable "password" { default = "" }
        resource "terraform_data" "b" {
          input = "logs-production"
          provisioner "local-exec" { command = "echo stage $STAGE" }
        }
        output "name" { value = terraform_data.b.input }`,
    });

  it('says why a value is hidden, and stops once it is declared plain', async () => {
    const apply = (...flags: string[]) => world.cli(['apply', 'stage', '--yes', ...flags]);
    const hidden = await apply('--module', module(), '--env', 'STAGE=production');
    expect(hidden.all).not.toContain('production');
    expect(hidden.all).toMatch(/input +=.*it holds --env STAGE; use --plain-env/);
    const instance = world.tempeh.instance('stage');
    expect((await instance.outputs()).name).toEqual({
      sensitive: true,
      hiddenBecause: expect.stringContaining('STAGE'),
    });

    expect((await apply('--plain-env', 'STAGE=production')).stdout).toContain('name = "logs-production"');
    expect((await apply('--replace', 'terraform_data.b')).all).toContain('stage production');
    expect((await apply('--env', 'STAGE=production')).stdout).toContain('name = (sensitive value)');
    expect((await apply('--env', 'A=1', '--plain-env', 'A=2')).stderr).toContain('both as a secret');
  });

  it("holds a review to a manifest's plain variable, which a rollback restores, unlike a credential", async () => {
    const dir = folderWith({
      'm/main.tf': `data "external" "env" { program = ["sh", "\${path.module}/say"] }
        output "seen" { value = data.external.env.result.seen }`,
      'm/say': `printf '{"seen": "%s %s"}' "$STAGE" "\${#KEY}"`,
    });
    const up = (stage: string, key: string, options = {}) => {
      const row = { module: './m', plainEnv: { STAGE: stage }, env: { KEY: key } };
      folderWith({ 'tempeh.yaml': JSON.stringify({ name: 'stages', instances: { staged: row } }) }, dir);
      return world.tempeh.up({ file: join(dir, 'tempeh.yaml'), ...options });
    };
    const instance = world.tempeh.instance('staged');
    await up('testing', 'first-key');
    await up('staging', 'other-key', { dryRun: true, saveAs: 'stages' });
    const refused = await up('production', 'other-key', { reviewed: 'stages' }).catch((error) => error.message);
    expect(JSON.stringify(refused)).toContain('plain environment variable STAGE');
    expect((await up('staging', 'other-key', { reviewed: 'stages' })).ok).toBe(true);

    await up('production', 'a-longer-key');
    expect((await instance.rollback()).outputs).toEqual({ seen: 'staging 12' });
  });

  it('warns of a secret that is too short to be found in text', async () => {
    const plan = (password: string) =>
      world.tempeh.instance('short').plan({ module: module(), secrets: { password }, preview: true });
    expect((await plan('abc')).warnings).toMatchObject([{ summary: expect.stringMatching(/password is too short/) }]);
    expect((await plan('abcd')).warnings).toEqual([]);
  });

  it.each([
    ['tofu', 'git::http://user:MADEUPtoken456@127.0.0.1:1/x.git'],
    ['terraform', 'git::http://MADEUPtoken456@127.0.0.1:1/x.git'],
    ['tofu', 'http://127.0.0.1:1/x.zip?private_token=MADEUPtoken456'],
  ] as const)("hides the token in a nested module's source on %s: %s", async (engine, source) => {
    const nested = folderWith({ 'main.tf': `module "m" { source = "${source}" }` });
    const { all } = await world.cli(['plan', 'token', '--preview', '--module', nested, '--engine', engine]);
    expect(all).toContain('127.0.0.1:1/x');
    expect(all).not.toContain('MADEUP');
  });
});

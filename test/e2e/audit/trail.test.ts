import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { type AuditEntry, Tempeh } from '../../../dist/index.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { fleetOf } from '../fleet/support.js';

let world: World;
let [ann, bob] = [] as Tempeh[] as [Tempeh, Tempeh];
beforeAll(async () => {
  world = await startWorld();
  const as = (user: string) => Tempeh.connect({ env: { ...world.env, TEMPEH_USER: user } });
  [ann, bob] = [await as('ann@laptop'), await as('bob')];
  return () => Promise.all([ann.close(), bob.close()]);
});

const MAIN = `variable "release" { default = "1" }
  variable "token" { default = "none" }
  resource "terraform_data" "app" {
    triggers_replace = var.release
    input            = var.token
  }`;
const SECRET_OUTPUT = 'output "token" { value = var.token }';
const moduleWith = (more = '') => folderWith({ 'main.tf': `${MAIN}\n${more}` });
const brief = (entries: AuditEntry[]) => entries.map((one) => `${one.by} ${one.action} ${one.outcome} ${one.result}`);
const trailOf = (instance: string) => world.tempeh.audit({ instance });

test('the planner, the approver, a rejection and lifted protection are all there, with commit and reasons', async () => {
  const module = moduleWith();
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b.c', ...args], { cwd: module, encoding: 'utf8' });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'first'],
  ])
    git(...args);
  const commit = git('rev-parse', 'HEAD').trim();

  const [hers, his] = [ann.instance('shop'), bob.instance('shop')];
  const { planId } = await hers.plan({ module, settings: { protect: true }, reason: 'new tenant' });
  await his.approve(planId, { reason: 'ticket 7' });
  await hers.plan({ inputs: { release: '2' }, preview: true });
  await expect(hers.apply({ inputs: { release: '2' } })).rejects.toMatchObject({ code: 'refused' });
  const held = (await hers.pendingPlan())?.planId as string;
  await his.reject(held, { reason: 'not today' });
  await expect(his.approve(held)).rejects.toMatchObject({ code: 'refused' });
  await expect(hers.destroy({ reason: 'oops' })).rejects.toMatchObject({ code: 'refused' });
  const set = await world.cli(['set', 'shop', '--no-protect', '--reason', 'moving\nout'], {
    env: { TEMPEH_USER: 'cy' },
  });
  expect(set.exitCode).toBe(0);

  const entries = await trailOf('shop');
  expect(brief(entries)).toEqual([
    'ann@laptop plan accepted awaiting-approval',
    'bob approve accepted succeeded',
    'ann@laptop apply refused awaiting-approval',
    'bob reject accepted succeeded',
    'bob approve refused refused',
    'ann@laptop destroy refused refused',
    'cy set accepted succeeded',
  ]);
  expect(entries).toMatchObject([
    { instance: 'shop', planId, commit, reason: 'new tenant', detail: 'protect true', stateVersion: null },
    { planId, commit, reason: 'ticket 7', plannedBy: 'ann@laptop', stateVersion: 1 },
    { planId: held, reason: null, message: expect.stringContaining('protected') },
    { planId: held, reason: 'not today', plannedBy: 'ann@laptop' },
    { planId: held },
    { planId: null, reason: 'oops', message: expect.stringContaining('protected') },
    { detail: 'protect false', reason: 'moving\nout' },
  ]);
  expect(await world.tempeh.audit({ instance: 'shop', by: 'ann' })).toEqual([entries[0], entries[2], entries[5]]);
  expect(await world.tempeh.audit({ since: entries[5]?.at })).toEqual(entries.slice(5));

  const { stdout } = await world.cli(['audit', 'shop', '--since', '1h']);
  expect(stdout.split('\n')).toHaveLength(8);
  expect(stdout).toMatch(/bob +approve +shop +succeeded +\w{12} +"ticket 7"; planned by ann@laptop/);
});

test('whatever gives a secret out is noted, and no note holds one', async () => {
  const secret = 'hunter2-x7q';
  const cli = (...args: string[]) => world.cli(args, { env: { TEMPEH_USER: 'cy', TOKEN: secret } });
  const module = moduleWith(SECRET_OUTPUT);
  await cli('apply', 'vault', '--module', module, '--secret', 'token=env:TOKEN', '--yes');
  for (const quiet of ['outputs', 'status', 'history', 'logs']) await cli(quiet, 'vault');
  expect((await cli('outputs', 'vault', 'token', '--show-secrets', '--reason', 'debugging')).stdout).toContain(secret);
  await cli('state', 'pull', 'vault');
  await cli('state', 'pull', 'vault', '--state-version', '9');
  await cli('state', 'mv', 'vault', 'terraform_data.app', `terraform_data.app["${secret}"]`, '--yes');
  await cli('state', 'rm', 'vault', `terraform_data.app[${secret}]`, '--yes');
  await cli('export', 'vault', join(scratch(), 'out'), '--reason', 'a copy');
  expect((await ann.instance('vault').apply({ inputs: { release: '2' } })).outputs.token).toBe(secret);

  const entries = await trailOf('vault');
  expect(brief(entries)).toEqual([
    'cy apply accepted succeeded',
    'cy outputs accepted succeeded',
    'cy state pull accepted succeeded',
    'cy state pull refused refused',
    'cy state mv accepted succeeded',
    'cy state rm refused refused',
    'cy export accepted succeeded',
    'ann@laptop apply accepted succeeded',
    'ann@laptop outputs accepted succeeded',
  ]);
  expect([entries[1]?.detail, entries[1]?.reason, entries[6]?.reason]).toEqual([
    'token, show secrets',
    'debugging',
    'a copy',
  ]);
  expect(JSON.stringify(entries)).not.toContain(secret);
});

test('edits, failures and requests that nobody watches are noted under their own names', async () => {
  const instance = ann.instance('busy');
  await instance.apply({ module: moduleWith() });
  await instance.state.taint('terraform_data.app', { confirm: async () => true });
  await instance.state.restore(1);
  await instance.state.push(await instance.state.pull({ version: 1 })).catch(() => undefined);
  const failing = moduleWith('resource "terraform_data" "bad" {\n provisioner "local-exec" { command = "false" }\n}');
  await expect(instance.apply({ module: failing })).rejects.toMatchObject({ code: 'engine' });
  await instance.rollback({ to: 1 });

  const handle = world.temporal.workflow.getHandle('tempeh/busy');
  await handle.executeUpdate('submit', { args: [{ id: 'direct', kind: 'refresh', by: 'a program' }] });
  await until('it has ended', () => handle.query('result', 'direct'));
  await handle.executeUpdate('set', { args: [{ id: 'short', settings: { ttlMs: 1000 } }] });
  await until('it has expired', async () => (await trailOf('busy')).at(-1)?.action === 'destroy');

  const entries = await trailOf('busy');
  expect(brief(entries)).toEqual([
    'ann@laptop apply accepted succeeded',
    'ann@laptop state taint accepted succeeded',
    'ann@laptop state restore accepted succeeded',
    'ann@laptop state pull accepted succeeded',
    'ann@laptop state push refused refused',
    'ann@laptop apply accepted failed',
    'ann@laptop rollback accepted succeeded',
    'a program refresh accepted succeeded',
    'unknown set accepted null',
    'its expiry destroy accepted succeeded',
  ]);
  expect([entries[1]?.detail, entries[5]?.planId, entries[8]?.detail]).toEqual([
    'terraform_data.app',
    expect.stringMatching(/^\w{12}$/),
    'ttl 1s',
  ]);
});

test("a run's steps name who started it, why, and who approved it", async () => {
  const { file, write } = fleetOf({ 'row-a': 'protect: true' });
  const { id } = await ann.up({ file, awaitApproval: true, detach: true, reason: 'release 1' });
  await bob.run(id).approve({ reason: 'looks right' });
  await bob.run(id).watch();
  write({ 'row-a': 'protect: false' });
  await ann.up({ file, dryRun: true });
  const second = await bob.up({ file, reason: 'lift it' });

  const ofRuns = (await world.tempeh.audit()).filter(({ run }) => run);
  expect(ofRuns).toMatchObject([
    { by: 'ann@laptop', action: 'up', instance: null, run: id, reason: 'release 1', result: 'succeeded' },
    { by: 'bob', action: 'rollout approve', run: id, reason: 'looks right' },
    { by: 'ann@laptop', action: 'plan', instance: 'row-a', reason: 'release 1' },
    { by: 'ann@laptop', action: 'up', instance: 'row-a', approvedBy: ['bob'], stateVersion: 1 },
    { by: 'bob', action: 'up', instance: null, run: second.id },
    { by: 'bob', action: 'up', instance: 'row-a', detail: 'protect false', reason: 'lift it' },
  ]);
  expect(await world.tempeh.audit({ instance: 'row-a', by: 'bob' })).toEqual([ofRuns[3], ofRuns[5]]);
});

test('entries and applied plans outlive gc, a new key and Temporal', async () => {
  const { tempeh, env, home, worker } = await startWorld();
  const instance = tempeh.instance('old');
  const { plan } = await instance.apply({ module: moduleWith(), secrets: { token: 'hunter2-x7q' } });
  await instance.apply({ inputs: { release: '2' } });
  await instance.destroy();
  await worker?.kill('SIGTERM');
  const before = await tempeh.audit();
  await until('gc has taken the first operations', async () => {
    await tempeh.gc({ retention: '1s' });
    return instance.logs({ operationId: before[0]?.operationId as string }).then(
      () => false,
      () => true,
    );
  });
  await tempeh.rotateKey({ retire: true });

  const alone = await Tempeh.connect({ env: { ...env, TEMPORAL_ADDRESS: '127.0.0.1:1' }, onNotice: () => undefined });
  const after = await alone.audit();
  expect(after.slice(0, 3)).toEqual(before);
  expect([...new Set(after.slice(3).map(({ action }) => action))]).toEqual(['gc', 'key rotate']);
  expect(await alone.instance('old').findPlan(before[0]?.planId as string)).toEqual(plan);
  expect(JSON.stringify(plan)).not.toContain('hunter2');
  await expect(alone.instance('old').findPlan('0123456789ab')).rejects.toThrow('kept no plan 0123456789ab');
  await expect(alone.audit({ instance: 'nobody' })).rejects.toMatchObject({ code: 'unknown-instance' });

  const notes = execFileSync('find', [join(home, 'store/audit/instances'), '-type', 'f'], { encoding: 'utf8' });
  writeFileSync(notes.trim().split('\n').sort()[0] as string, 'damaged');
  expect(brief(await alone.audit({ instance: 'old' }))).toEqual(brief(before));
  await alone.close();
});

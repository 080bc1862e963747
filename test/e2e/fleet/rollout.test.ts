import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { fleetOf, outcomesOf } from './support.js';

let world: World;
const labels = { app: 'shop' };
const fleet = fleetOf({ a: '', b: '', c: 'inputs: { extra: true }' }, '{ app: shop }');
const released = (release: string) =>
  fleet
    .ledger()
    .filter((line) => line.endsWith(`@${release}`))
    .sort();

beforeAll(async () => {
  world = await startWorld({ env: { TEMPEH_LEASE_SECONDS: '10' } });
  expect((await world.tempeh.up({ file: fleet.file })).ok).toBe(true);
});

it('groups the plans, and stops a bad release at its first wave', async () => {
  const run = await world.cli(['rollout', '--label', 'app=shop', '--var', 'release=bad', '--waves', '1,100%', '--yes']);
  expect(run.stdout).toMatch(
    /2 instances \(a, b\) will:\n +replace terraform_data.app\n1 instance \(c\) .* and also:\n +replace terraform_data.extra\[0\]\n/,
  );
  expect(run.stdout).toMatch(/a +failed.*\nb +not-run\nc +not-run/);
  expect(run.exitCode).toBe(1);
  expect(released('bad')).toEqual(['a@bad']);
  expect((await world.tempeh.list()).map(({ status }) => status)).toEqual(['failed', 'ready', 'ready']);
});

it('finishes after its worker was killed, applying each instance once, and is joined by the same request', async () => {
  const hold = fleet.hold('a');
  const options = { labels, inputs: { release: '2' }, waves: [1] };
  const { id } = await world.tempeh.rollout({ ...options, detach: true });
  await until('the first wave is applying', () => released('2').length > 0);
  await expect(world.tempeh.rollout({ labels, inputs: { release: '9' } })).rejects.toThrow(`Run ${id} (`);
  await world.worker?.kill();
  rmSync(hold);
  await world.startWorker();

  const report = await world.tempeh.rollout(options);
  expect([report.id, report.status]).toEqual([id, 'succeeded']);
  expect(released('2')).toEqual(['a@2', 'b@2', 'c@2']);
  expect((await world.events(`tempeh-rollout/${id}`)).length).toBeLessThan(80);
});

it('pauses, resumes, and leaves out an instance whose plan has come to do something else', async () => {
  const hold = fleet.hold('a');
  const { id } = await world.tempeh.rollout({
    labels,
    inputs: { release: '3' },
    waves: [1],
    maxFailures: 1,
    detach: true,
  });
  const run = world.tempeh.run(id);
  await until('the first wave is applying', () => released('3').length > 0);
  expect((await world.cli(['rollout', 'pause'])).stdout).toContain(`${id} is paused`);
  rmSync(hold);
  await until('the first wave is done', async () => outcomesOf(await run.status()).a === 'applied');
  await world.tempeh.instance('b').apply({ inputs: { extra: true } });
  expect(await run.status()).toMatchObject({ status: 'paused' });
  expect(released('3')).toEqual(['a@3']);

  await run.resume();
  const report = await run.watch();
  expect(outcomesOf(report)).toEqual({ a: 'applied', b: 'plan-changed', c: 'applied' });
  expect(report.instances[1]?.reason).toContain('would now replace terraform_data.extra[0]');
  expect((await world.tempeh.instance('b').status()).status).toBe('ready');
});

it('skips what is done when run again, and keeps each instance’s inputs under a new module', async () => {
  const module = folderWith({ 'main.tf': `${readFileSync(join(fleet.dir, 'app/main.tf'))}\n# A new version.\n` });
  const report = await world.tempeh.rollout({ labels, module, inputs: { release: '3' } });
  expect(outcomesOf(report)).toEqual({ a: 'unchanged', b: 'applied', c: 'unchanged' });
  expect(released('3')).toEqual(['a@3', 'b@3', 'c@3']);
  expect((await world.tempeh.list()).map((one) => one.module)).toEqual([module, module, module]);
});

it('lets the apply under way finish when it is cancelled, and starts no other', async () => {
  const hold = fleet.hold('b');
  await world.tempeh.instance('a').set({ protect: true });
  const { id, review } = await world.tempeh.rollout({ labels, inputs: { release: '4' }, waves: [1], detach: true });
  await until('the first wave is applying', () => released('4').length > 0);
  await world.tempeh.run(id).cancel();
  rmSync(hold);
  const report = await world.tempeh.run(id).watch();
  expect([report.status, outcomesOf(report)]).toEqual(['cancelled', { a: 'not-run', b: 'applied', c: 'not-run' }]);
  expect((review ?? report.review)?.waves).toEqual([['b'], ['c', 'a']]);
});

it('leaves a protected instance’s replacement for an approval of its own', async () => {
  await world.tempeh.instance('a').set({ labels: { only: 'a' } });
  const report = await world.tempeh.rollout({ labels: { only: 'a' }, inputs: { release: '4' } });
  expect([report.ok, outcomesOf(report)]).toEqual([false, { a: 'awaiting-approval' }]);
  expect(released('4')).toEqual(['b@4']);
  const a = world.tempeh.instance('a');
  await a.approve((await a.pendingPlan())?.planId ?? '');
  expect(released('4')).toEqual(['a@4', 'b@4']);
});

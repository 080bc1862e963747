import { beforeAll, expect, test } from 'vitest';
import type { RunProgress } from '../../../src/model/fleet/run.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { fleetOf, outcomesOf } from '../fleet/support.js';
import { refusal, type Team, teamOf } from './support.js';

let world: World;
let team: Team;
beforeAll(async () => {
  world = await startWorld();
  team = await teamOf(world);
});

const awaiting = (id: string, round = 0) =>
  until(`round ${round} awaits approval`, async () => {
    const { status, review, pendingReview } = await team.ann.run(id).status();
    return status === 'awaiting-approval' ? (round > 0 ? pendingReview : review) : undefined;
  });

/** Starts a run as `ann` with consent in advance, has `bob` approve it, and gives its report. */
async function approved(start: Promise<{ id: string }>, meanwhile?: () => Promise<unknown>) {
  const { id } = await start;
  await awaiting(id);
  await meanwhile?.();
  await team.bob.run(id).approve();
  return team.ann.run(id).watch();
}

test('a run with --yes waits for other people, whatever is sent to Temporal, and they count for its instances', async () => {
  const fleet = fleetOf({ pair: 'approvals: 2', single: 'approvals: 1', free: '' });
  const { id } = await team.ann.up({ file: fleet.file, detach: true });
  expect((await awaiting(id)).approvals).toMatchObject({ instances: ['pair', 'single'], needed: 2, missing: 2 });
  await expect(team.ann.run(id).approve()).rejects.toMatchObject(refusal('cannot approve it'));
  const first = await world.cli(['rollout', 'approve', id], { env: { TEMPEH_USER: 'bob' } });
  expect([first.exitCode, first.stdout]).toEqual([
    0,
    expect.stringContaining('still waits, and needs 1 more approval'),
  ]);
  expect((await team.bob.run(id).approve()).approvals).toMatchObject({ approvedBy: ['bob'], missing: 1 });

  const handle = world.temporal.workflow.getHandle(`tempeh-rollout/${id}`);
  const progress = await handle.query<RunProgress>('progress');
  await handle.signal('approve', 0);
  await handle.signal('cancel');
  await handle.signal('cancel', 'made-up');
  const twin = world.temporal.workflow.execute('rollout', {
    workflowId: 'twin',
    taskQueue: 'tempeh',
    args: [{ id, carried: { ...progress, phase: 'applying', approved: true } }],
  });
  await expect(twin).rejects.toMatchObject({
    cause: { message: expect.stringContaining('only from where the store has it') },
  });
  // Signals are taken in order, so this one shows that those above have been.
  await team.ann.run(id).pause();
  expect(await handle.query('progress')).toMatchObject({ approved: false, cancelled: false, paused: true });
  await team.ann.run(id).resume();
  expect(fleet.ledger()).toEqual([]);

  await team.cy.run(id).approve();
  expect(outcomesOf(await team.ann.run(id).watch())).toEqual({ pair: 'applied', single: 'applied', free: 'applied' });
  expect((await world.tempeh.audit({ instance: 'pair' })).at(-1)).toMatchObject({
    action: 'up',
    approvedBy: ['bob', 'cy'],
  });
  expect((await team.ann.up({ file: fleet.file })).ok).toBe(true);

  fleet.write({ pair: 'approvals: 2', single: 'approvals: 0', free: '' });
  const lowered = await approved(team.ann.up({ file: fleet.file, detach: true }));
  expect([lowered.ok, (await team.ann.instance('single').status()).approvals]).toEqual([true, 0]);
});

test('a review is no substitute, a dependant is covered, and protection still wants a plan of its own', async () => {
  const rows = (release: number) => ({
    base: `approvals: 1, inputs: { release: "${release}" }`,
    user: 'approvals: 1, inputs: { upstream: { $output: base.id } }',
    kept: `approvals: 1, protect: true, inputs: { release: "${release}" }`,
  });
  const fleet = fleetOf(rows(1));
  expect((await approved(team.ann.up({ file: fleet.file, detach: true }))).ok).toBe(true);
  fleet.write(rows(2));
  await team.ann.up({ file: fleet.file, dryRun: true, saveAs: 'pr' });
  const merged = await approved(team.ann.up({ file: fleet.file, reviewed: 'pr', detach: true }));
  expect(outcomesOf(merged)).toEqual({ base: 'applied', user: 'applied', kept: 'awaiting-approval' });
  expect((await team.ann.instance('kept').status()).pendingPlan?.approvals).toMatchObject({ missing: 1 });
});

test('a run applies only the values that its approvers saw, and its own rollback and an undo wait for them', async () => {
  const outside = folderWith({ value: 'seen' });
  const source = `variable "healthy" { default = true }
    resource "terraform_data" "a" { input = [var.healthy, file("${outside}/value")] }
    check "up" {
      assert {
        condition     = var.healthy
        error_message = "down"
      }
    }`;
  const instance = team.ann.instance('shown');
  await instance.apply({ module: folderWith({ 'main.tf': source }), settings: { labels: { set: 'shown' } } });
  await instance.set({ approvals: 1 });
  const rollout = () =>
    team.ann.rollout({
      labels: { set: 'shown' },
      inputs: { healthy: false },
      verify: true,
      onFailure: 'rollback',
      detach: true,
    });

  const moved = await approved(rollout(), async () => folderWith({ value: 'unseen' }, outside));
  expect(moved.instances).toMatchObject([{ outcome: 'plan-changed', reason: expect.stringContaining('unseen') }]);
  const failed = await approved(rollout());
  expect(failed.instances).toMatchObject([
    { outcome: 'awaiting-approval', reason: expect.stringContaining('needs 1 approval') },
  ]);
  expect((await instance.status()).stateVersion).toBe(2);

  const undone = await approved(team.ann.run(failed.id).undo({ detach: true }));
  expect(outcomesOf(undone)).toEqual({ shown: 'rolled-back' });
});

test('what could not be planned gets a round of its own, even if it only creates, and a down waits too', async () => {
  const dir = folderWith({
    'first/main.tf': 'resource "terraform_data" "a" {}\noutput "keys" { value = [terraform_data.a.id] }',
    'second/main.tf': 'variable "keys" {}\nresource "terraform_data" "b" { for_each = toset(var.keys) }',
    'tempeh.yaml': `instances:
      first: { module: ./first }
      second: { module: ./second, approvals: 1, inputs: { keys: { $output: first.keys } } }`,
  });
  const file = `${dir}/tempeh.yaml`;
  const { id } = await team.ann.up({ file, detach: true });
  await awaiting(id);
  await team.bob.run(id).approve();
  expect((await awaiting(id, 1)).approvals).toMatchObject({ approvedBy: [], missing: 1 });
  await team.cy.run(id).approve();
  expect(outcomesOf(await team.ann.run(id).watch())).toEqual({ first: 'applied', second: 'applied' });
  expect(outcomesOf(await approved(team.ann.down({ file, detach: true })))).toEqual({
    first: 'destroyed',
    second: 'destroyed',
  });
});

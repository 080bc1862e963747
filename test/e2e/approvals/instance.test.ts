import { afterAll, beforeAll, expect, test } from 'vitest';
import { plainModule } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until, type World } from '../../support/world.js';
import { type Receiver, startReceiver, watched } from '../drift/support.js';
import { guarded, refusal, type Team, teamOf } from './support.js';

let world: World;
let team: Team;
let receiver: Receiver;
beforeAll(async () => {
  receiver = await startReceiver();
  world = await startWorld({ env: receiver.env });
  team = await teamOf(world);
});
afterAll(() => receiver.close());

const as = (TEMPEH_USER: string, ...args: string[]) => world.cli(args, { env: { TEMPEH_USER } });

test('a change waits for two people other than its author, and everyone is told how it stands', async () => {
  const { ann, bob, cy, value, pendingId } = await guarded(team, 'two', 2);
  const asked = await as('ann', 'apply', 'two', '--var', 'value=two', '--yes');
  const id = await pendingId();
  expect([asked.exitCode, asked.stderr]).toEqual([
    1,
    expect.stringContaining(`${id} of two is saved, and needs 2 approvals`),
  ]);
  await expect(ann.approve(id)).rejects.toMatchObject(refusal('ann made plan .* cannot approve it'));

  const first = await as('bob', 'approve', 'two', id);
  expect([first.exitCode, first.stdout]).toEqual([
    0,
    expect.stringContaining('approved by bob, and needs 1 more approval'),
  ]);
  const approvals = { askedBy: 'ann', approvedBy: ['bob'], needed: 2, missing: 1 };
  expect(await bob.approve(id)).toMatchObject({ changed: false, approvals });
  expect(await ann.pendingPlan()).toMatchObject({ planId: id, approvals });
  expect(await ann.status()).toMatchObject({ status: 'awaiting-approval', approvals: 2, pendingPlan: { approvals } });
  expect(await value()).toBe('one');

  expect((await cy.approve(id)).approvals).toBeUndefined();
  expect(await value()).toBe('two');
  expect((await world.tempeh.audit({ instance: 'two' })).slice(-4)).toMatchObject([
    { by: 'ann', outcome: 'refused' },
    { by: 'bob', outcome: 'accepted', result: 'awaiting-approval', approvedBy: ['bob'] },
    { by: 'bob', approvedBy: ['bob'] },
    { by: 'cy', result: 'succeeded', plannedBy: 'ann', approvedBy: ['bob', 'cy'] },
  ]);
  expect(await receiver.notices('two', 2)).toMatchObject([
    { event: 'awaiting-approval', approvals: { missing: 2 } },
    { event: 'partly-approved', approvals },
  ]);
});

test('approvals belong to one plan, and the guard in force binds a plan that would lower it', async () => {
  const { ann, bob, cy, value } = await guarded(team, 'replaced', 2);
  const earlier = await ann.plan({ inputs: { value: 'two' } });
  await bob.approve(earlier.planId);
  const lowering = await ann.plan({ inputs: { value: 'two' }, settings: { approvals: 0 } });
  await expect(cy.approve(earlier.planId)).rejects.toMatchObject(refusal('does not await approval'));
  expect((await cy.approve(lowering.planId)).approvals).toMatchObject({ approvedBy: ['cy'], missing: 1 });
  await ann.reject(lowering.planId);
  await expect(bob.approve(lowering.planId)).rejects.toMatchObject(refusal('does not await approval'));
  expect([await value(), (await ann.status()).approvals]).toEqual(['one', 2]);
});

test('a new instance that asks for approvals waits for them, and no later plan can drop them', async () => {
  const instance = team.ann.instance('fresh');
  const module = plainModule();
  await expect(instance.apply({ module, settings: { approvals: 1 } })).rejects.toMatchObject(
    refusal('needs 1 approval'),
  );
  await expect(instance.apply({ module, settings: { approvals: 0 } })).rejects.toMatchObject(
    refusal('needs 1 approval'),
  );
  const state = JSON.stringify({
    version: 4,
    serial: 1,
    lineage: 'l',
    resources: [],
    outputs: { a: { value: 1, type: 'number' } },
  });
  await expect(instance.adopt({ module, state })).rejects.toMatchObject(refusal('would store a spec and a state'));
  expect(await instance.status()).toMatchObject({ stateVersion: null, approvals: 1 });
});

test('what changes no resource still waits if it would store a spec, credentials or settings', async () => {
  const { ann, bob, module, pendingId } = await guarded(team, 'quiet', 1, { TOKEN: 'first-token' });
  await ann.refresh({ env: { TOKEN: 'first-token' } });
  await ann.apply({ module, env: { TOKEN: 'first-token' } });
  await expect(ann.refresh({ env: { TOKEN: 'second-token' } })).rejects.toMatchObject(
    refusal('Give them to `tempeh plan quiet`'),
  );
  await expect(ann.apply({ settings: { labels: { a: 'b' } } })).rejects.toMatchObject(refusal('needs 1 approval'));

  const plan = await ann.plan({ env: { TOKEN: 'second-token' } });
  expect(plan).toMatchObject({
    changed: false,
    notes: ['Applying it stores a spec that differs in: environment variable TOKEN.'],
  });
  expect(await ann.status()).toMatchObject({ stateVersion: 1, labels: {} });
  await bob.approve(await pendingId());
  expect(await ann.refresh({ env: { TOKEN: 'second-token' } })).toMatchObject({ stateVersion: 2 });
});

test('a rollback and a destroy wait, and whatever has no plan is refused', async () => {
  const { ann, bob, value, pendingId } = await guarded(team, 'ways', 1);
  await bob.approve((await ann.plan({ inputs: { value: 'two' } })).planId);
  await expect(ann.rollback({ confirm: async () => true })).rejects.toMatchObject(refusal('needs 1 approval'));
  await expect(ann.destroy({ state: null, force: true })).rejects.toMatchObject(
    refusal('another state than the stored one'),
  );

  const pulled = JSON.parse(Buffer.from(await ann.state.pull()).toString());
  const next = JSON.stringify({ ...pulled, serial: pulled.serial + 1 });
  const checkOut = () => ann.export(`${scratch()}/out`, { checkOut: true });
  for (const unplanned of [
    () => ann.state.restore(1),
    () => ann.state.push(next, { force: true }),
    () => ann.state.rm(['terraform_data.a']),
    () => ann.forget(),
    checkOut,
  ])
    await expect(unplanned()).rejects.toMatchObject(refusal('every change of ways needs approvals.*--approvals 0'));
  expect([await value(), (await ann.status()).stateVersion]).toEqual(['two', 2]);

  // What was made while a state was out is never turned away.
  await ann.set({ approvals: 0 });
  await checkOut();
  await ann.set({ approvals: 1 });
  expect((await ann.state.push(next)).stateVersion).toBe(3);

  await expect(ann.destroy({ env: { TOKEN: 'another-token' } })).rejects.toMatchObject(refusal('needs 1 approval'));
  expect((await ann.pendingPlan())?.notes).toEqual([expect.stringContaining('environment variable TOKEN')]);
  await bob.approve(await pendingId());
  expect(await ann.status()).toMatchObject({ status: 'destroyed', approvals: 1 });
});

test('approvals that are set while an apply is planning hold it at the last moment', async () => {
  const site = await watched({ ...world, tempeh: team.ann }, 'late');
  const { done } = await site.holding(() =>
    site.instance.apply({ inputs: { pages: ['index', 'more'] } }).catch((error) => error),
  );
  await site.instance.set({ approvals: 1 });
  site.remove('hold');
  expect(await done).toMatchObject(refusal('needs 1 approval'));
  expect(site.has('more')).toBe(false);
});

test('healing and a time to live, once they are set, run unattended', async () => {
  const site = await watched(world, 'unattended', { onDrift: 'heal' });
  await site.instance.set({ approvals: 1 });
  site.remove('index');
  expect((await site.instance.check()).outcome).toBe('healed');
  await site.instance.set({ ttl: '1s' });
  await until('it has expired', async () => (await site.instance.status()).status === 'destroyed');
});

test('a module with nothing in it is not stored unapproved either', async () => {
  const instance = team.ann.instance('empty');
  const asked = instance.apply({ module: folderWith({ 'main.tf': 'locals { a = 1 }' }), settings: { approvals: 1 } });
  await expect(asked).rejects.toMatchObject(refusal('needs 1 approval'));
  expect((await instance.status()).spec).toBeNull();
});

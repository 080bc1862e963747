import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { readRecord } from '../../../dist/store/records.js';
import { seal } from '../../../dist/store/sealed.js';
import type { Store } from '../../../dist/store/store.js';
import type { Receipt } from '../../../src/model/messages.js';
import { age, plainModule } from '../../support/modules.js';
import { startWorld, until, type World } from '../../support/world.js';
import { guarded, type Team, teamOf } from './support.js';

// These send the test's own Temporal what a module's code could.

let world: World;
let team: Team;
let store: Store;
beforeAll(async () => {
  world = await startWorld();
  team = await teamOf(world);
  store = await openStore(readSettings(world.env));
});

const handleOf = (name: string) => world.temporal.workflow.getHandle(`tempeh/${name}`);
const update = (name: string, type: string, body: object) =>
  handleOf(name)
    .executeUpdate(type, { args: [body] })
    .then(
      () => 'accepted',
      (error) => error.cause.message,
    );
const sealsOf = async (name: string) =>
  (await store.list(`instances/${name}/`)).filter(({ key }) => key.includes('/sealed-'));

test('an update is refused unless it is sealed, unaltered, for this instance and unused', async () => {
  const { ann, value } = await guarded(team, 'target', 2);
  await guarded(team, 'other', 1);
  const { planId } = await ann.plan({ inputs: { value: 'two' } });
  const approve = { id: 'vote', kind: 'approve', planId, by: 'bob' };
  const set = { id: 'label', settings: { labels: { a: 'b' } } };
  for (const [type, body] of [
    ['submit', approve],
    ['set', set],
    ['cancel', { id: 'stop' }],
  ] as const) {
    await seal(store, { instance: 'other', type, body });
    expect(await update('target', type, body)).toContain('was not sealed for it');
  }

  await seal(store, { instance: 'target', type: 'submit', body: approve });
  await seal(store, { instance: 'target', type: 'set', body: set });
  expect(await update('target', 'submit', { ...approve, by: 'cy' })).toContain('differs from what was sealed');
  expect(await update('target', 'set', { ...set, settings: { approvals: 0 } })).toContain(
    'differs from what was sealed',
  );
  expect([await update('target', 'submit', approve), await update('target', 'set', set)]).toEqual([
    'accepted',
    'accepted',
  ]);
  await ann.logs({ operationId: 'vote', follow: true });

  await ann.set({ labels: { a: null } });
  expect(await update('target', 'submit', approve)).toContain('used already');
  expect(await update('target', 'set', set)).toContain('used already');
  expect(await ann.status()).toMatchObject({ approvals: 2, pendingPlan: { approvals: { approvedBy: ['bob'] } } });
  expect([await value(), (await ann.status()).labels]).toEqual(['one', {}]);
});

test('a state is refused unless it is sealed, and one that was waiting from before is dropped', async () => {
  const instance = team.ann.instance('states');
  await instance.apply({ module: plainModule() });
  const pulled = JSON.parse(Buffer.from(await instance.state.pull()).toString());
  const inline = JSON.stringify({ ...pulled, serial: 99, resources: [] });
  const receipts = async (count: number) =>
    until(`${count} signals have receipts`, async () => {
      const forged = (await handleOf('states').query<Receipt[]>('receipts')).filter(({ id }) =>
        id.startsWith('forged'),
      );
      return forged.length === count ? forged : undefined;
    });
  await handleOf('states').signal('oldState', { id: 'forged-early', inline, force: true });
  await receipts(1);
  await instance.set({ approvals: 1 });
  await handleOf('states').signal('newState', { id: 'forged-new', inline, force: true });
  await handleOf('states').signal('newState', { id: 'forged.answer', operation: 'any', empty: true });
  await handleOf('states').signal('oldState', { id: 'forged-old', inline, force: true });
  await receipts(4);

  expect(await instance.refresh()).toMatchObject({ stateVersion: 1 });
  const refused = { outcome: 'refused', reason: expect.stringContaining('was not sealed') };
  expect(await receipts(4)).toMatchObject([refused, refused, refused, refused]);
});

test('a workflow that is started with a record of its own is refused', async () => {
  const { ann } = await guarded(team, 'restarted', 1);
  const record = { ...(await readRecord(store, 'restarted')), settings: { labels: {} } };
  const queue = [{ id: 'forged', kind: 'destroy', by: 'nobody', consent: true, sealed: true }];
  const started = world.temporal.workflow.execute('moduleLifecycle', {
    workflowId: 'tempeh/restarted',
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    taskQueue: 'tempeh',
    args: [{ name: 'restarted', carried: { format: 1, record, queue } }],
  });
  await expect(started).rejects.toMatchObject({
    cause: { message: expect.stringContaining('starts only from the store') },
  });
  await ann.refresh();
  expect(await ann.status()).toMatchObject({ status: 'ready', approvals: 1 });
});

test('an instance without approvals has no seals, and gc removes the old ones of another', async () => {
  const open = team.ann.instance('open');
  await open.apply({ module: plainModule() });
  await open.set({ protect: true });
  expect(await sealsOf('open')).toEqual([]);

  const { ann } = await guarded(team, 'swept', 1);
  await ann.set({ protect: true });
  expect(await sealsOf('swept')).toHaveLength(1);
  age(join(store.location, 'instances', 'swept'), 40);
  await world.tempeh.gc();
  expect(await sealsOf('swept')).toEqual([]);
});

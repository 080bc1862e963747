import { beforeAll, describe, expect, test } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { readRecord } from '../../../dist/store/records.js';
import { kill } from '../../support/processes.js';
import { ENGINES } from '../../support/tools.js';
import { startWorld, textOf, until, type World } from '../../support/world.js';
import { begun, journalOf, LEASE, object, PRELUDE, SLEEPER, scene } from './scene.js';

const A = 'restapi_object.a';

/** A new `generation` replaces `a`, and makes `b` beside it. */
const replacing = (createFirst: boolean, trigger = 'var.generation') => `${PRELUDE}
variable "generation" { default = 1 }
resource "terraform_data" "generation" { input = ${trigger} }
${object(
  'a',
  `lifecycle {
    create_before_destroy = ${createFirst}
    replace_triggered_by  = [terraform_data.generation]
  }`,
)}
${object('b', 'count = var.generation - 1\n  depends_on = [terraform_data.generation]')}`;

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE });
});

/** Kills `part` while the new `a` exists and has not answered, after a save that was made meanwhile. */
async function cutOffReplacement(
  name: string,
  source: string,
  engine: 'tofu' | 'terraform',
  part: 'engines' | 'providers',
) {
  const made = await scene(world, name, source);
  const { instance, spec, cloud } = made;
  await instance.apply({ ...spec, engine });
  const oldId = cloud.idOf('a');
  const run = await made.holdAt('POST a', () => instance.apply({ inputs: { generation: 2 } }));
  const journal = await journalOf(world, name);
  await until('b is saved', async () =>
    (await journal.readAll()).some(({ delta }) => delta?.join().includes(`"${cloud.idOf('b')}"`)),
  );
  await kill(...run[part]);
  expect(await run.ended).toMatchObject({ code: 'interrupted' });
  run.release();
  return { ...made, oldId, newId: cloud.idOf('a') };
}

describe.each(ENGINES)('under %s', (engine) => {
  test.each([
    ['create-first', 'providers'],
    ['create-first', 'engines'],
    ['delete-first', 'engines'],
  ] as const)('a %s replacement whose %s die is in doubt, and an import finishes it', async (order, part) => {
    const source = replacing(order === 'create-first');
    const { instance, cloud, newId, addresses } = await cutOffReplacement(
      `${engine}-${order}-${part}`,
      source,
      engine,
      part,
    );
    const { doubts } = await instance.status();
    expect(doubts).toMatchObject([{ address: A, action: 'replace', planned: { path: '"/objects"' } }]);

    await instance.recover({ imports: { [A]: `/objects/${newId}` }, confirm: () => expect.unreachable() });
    expect([cloud.names(), cloud.idOf('a')]).toEqual([['a', 'b'], newId]);
    expect(cloud.calls.filter((call) => call === 'POST a')).toHaveLength(2);
    expect(await addresses()).toEqual([A, 'restapi_object.b[0]', 'terraform_data.generation']);
    expect(await instance.status()).toMatchObject({ status: 'ready', inDoubt: [] });
  });
});

test('importing the old object by mistake destroys nothing, and waits for an approval', async () => {
  const { instance, cloud, oldId } = await cutOffReplacement('mistaken', replacing(true), 'tofu', 'engines');
  await expect(instance.recover({ imports: { [A]: `/objects/${oldId}` } })).rejects.toThrow(
    'the id of the object that it was to replace',
  );
  expect((await instance.pendingPlan())?.changes.map(({ action }) => action)).not.toContain('delete');
  expect(await instance.status()).toMatchObject({ status: 'interrupted', inDoubt: [A] });
  expect(cloud.names()).toEqual(['a', 'a', 'b']);
});

test('an import that the module would replace at once waits for an approval', async () => {
  const { instance, cloud, newId } = await cutOffReplacement('forced', replacing(false, 'uuid()'), 'tofu', 'engines');
  await expect(instance.recover({ imports: { [A]: `/objects/${newId}` } })).rejects.toThrow(
    'imported and then replaced',
  );
  expect(cloud.idOf('a')).toBe(newId);
  await instance.approve((await instance.status()).pendingPlan?.id as string);
  expect([cloud.names(), (await instance.status()).status]).toEqual([['a', 'b'], 'ready']);
});

test('a dismissed doubt stays in plans, and an apply with an import settles it', async () => {
  const { instance, cloud, newId } = await cutOffReplacement('dismissed', replacing(true), 'terraform', 'engines');
  await instance.recover({ dismiss: true });
  expect((await instance.plan({ preview: true })).notes.join()).toContain(`An earlier create of ${A}`);
  await instance.apply({ imports: { [A]: `/objects/${newId}` } });
  expect([cloud.names(), cloud.idOf('a')]).toEqual([['a', 'b'], newId]);
  expect((await instance.plan({ preview: true })).notes).toEqual([]);
});

test('a create that a cancel cut short stays in the status and in plans until an apply settles it', async () => {
  const { instance, spec, rewrite } = await scene(world, 'cut-short', SLEEPER);
  const ended = instance.apply(spec).catch((error) => error);
  await begun(world, 'cut-short', 'time_sleep.b');
  await instance.cancel();
  expect(await ended).toMatchObject({ code: 'cancelled' });

  await instance.refresh();
  await instance.apply({ targets: [A] });
  expect((await world.cli(['status', 'cut-short'])).stdout).toMatch(
    /In doubt: +time_sleep\.b.*create_duration = "1h"/s,
  );
  expect((await instance.plan({ preview: true })).notes.join()).toContain(
    'An earlier create of time_sleep.b was cut short',
  );

  rewrite(SLEEPER.replace('1h', '1ms'));
  await instance.apply(spec);
  expect((await instance.status()).inDoubt).toEqual([]);
  expect((await instance.plan({ preview: true })).notes).toEqual([]);
});

test('a secret in a key shows in no log, status or recovery, and still names its import', async () => {
  const secret = `top "secret" \${key}`;
  const source = `${PRELUDE}variable "key" {}\n${object('a', 'for_each = toset([var.key])')}`;
  const { instance, spec, cloud, holdAt } = await scene(world, 'keyed', source);
  const run = await holdAt('POST a', () => instance.apply({ ...spec, env: { TF_VAR_key: secret } }));
  await kill(...run.engines);
  const shown = [
    (await run.ended)?.message,
    await instance.status(),
    await instance.logs(),
    (await world.cli(['recover', 'keyed'])).all,
  ];
  expect((await instance.status()).inDoubt).toEqual([`${A}["(redacted)"]`]);

  await instance.recover({ imports: { [`${A}["top \\"secret\\" $\${key}"]`]: `/objects/${cloud.idOf('a')}` } });
  expect(cloud.names()).toEqual(['a']);
  expect(textOf([shown, await instance.logs(), await world.events('tempeh/keyed')])).not.toMatch(/top .{1,4}secret/);
});

test('two doubts whose keys are masked alike stay two, and an import must name the real key', async () => {
  const source = `${PRELUDE}variable "keys" { type = set(string) }\n${object('a', 'for_each = var.keys', '{ name = substr(each.key, 0, 1) }')}`;
  const { instance, spec, cloud, holdAt } = await scene(world, 'twice-keyed', source);
  const env = { TF_VAR_keys: '["a-secret-key", "b-secret-key"]', FIRST: 'a-secret-key', SECOND: 'b-secret-key' };
  const second = cloud.hold('POST b');
  const run = await holdAt('POST a', () => instance.apply({ ...spec, env }));
  await second.reached();
  await kill(...run.engines);
  const masked = `${A}["(redacted)"]`;
  expect((await run.ended)?.message).toContain(`${masked}, ${masked}`);
  expect((await instance.status()).inDoubt).toEqual([masked, masked]);
  await expect(instance.recover({ imports: { [masked]: `/objects/${cloud.idOf('a')}` } })).rejects.toThrow(
    'Write the address with the secret itself',
  );
});

test('an import whose apply never starts leaves the state as it was', async () => {
  const { instance, oldId, addresses } = await cutOffReplacement('unstarted', replacing(true), 'tofu', 'engines');
  const before = await addresses();
  await expect(instance.recover({ imports: { [A]: `/objects/${oldId}` } })).rejects.toMatchObject({ code: 'refused' });
  const store = await openStore(readSettings(world.env));
  const { pending } = await readRecord(store, 'unstarted');
  await store.delete(`blobs/${(await store.getJsonBlob(pending.blob)).file}`);
  await expect(instance.approve(pending.id)).rejects.toMatchObject({ code: 'damaged' });
  expect([await addresses(), (await instance.status()).inDoubt]).toEqual([before, [A]]);
});

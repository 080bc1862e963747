import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { openStore } from '../../../dist/store/open.js';
import { readRecord, writeRecord } from '../../../dist/store/records.js';
import { kill, runOf } from '../../support/processes.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, textOf, until, type World } from '../../support/world.js';
import { LEASE } from './scene.js';

/** Each action writes its name to the ledger, and then waits while the file `hold-NAME` exists. It fails if `fail-NAME` does. */
const action = (name: string) => `
action "local_command" "${name}" {
  config {
    command   = "sh"
    arguments = ["-c", "cd $0; echo ${name} >> ledger; while [ -e hold-${name} ]; do sleep 0.05; done; echo said $1; [ ! -e fail-${name} ]", var.dir, var.token]
  }
}`;

const MODULE = `
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
variable "dir" {}
variable "token" { default = "plain" }
variable "value" { default = "one" }
variable "loud" { default = true }
${action('first') + action('second')}
resource "terraform_data" "x" {
  input = var.value
  lifecycle {
    action_trigger {
      events    = [after_create, after_update]
      condition = var.loud
      actions   = [action.local_command.first, action.local_command.second]
    }
  }
}`;
const [FIRST, SECOND] = ['action.local_command.first', 'action.local_command.second'];

let world: World;
beforeAll(async () => {
  world = await startWorld({ env: LEASE });
});

function scene(name: string, root = false) {
  const dir = scratch();
  const instance = world.tempeh.instance(name);
  const spec = { module: folderWith({ 'main.tf': MODULE }), engine: 'terraform' as const, root, inputs: { dir } };
  const ledger = () =>
    existsSync(join(dir, 'ledger')) ? readFileSync(join(dir, 'ledger'), 'utf8').trim().split('\n') : [];
  /** Starts an apply, and returns once its first action is under way. */
  async function holdFirst() {
    folderWith({ 'hold-first': '' }, dir);
    const ended = instance.apply(spec).catch((error) => error);
    await until('the first action has begun', () => ledger().length > 0);
    return { ...(await runOf(world.home, name)), ended, release: () => rmSync(join(dir, 'hold-first')) };
  }
  return { instance, spec, ledger, holdFirst };
}

test('a plan shows its actions, and the log has their output, with no secret in either', async () => {
  const { instance, spec, ledger } = scene('shown');
  const plan = await instance.plan({ ...spec, env: { TF_VAR_token: 'a-secret-token' } });
  const trigger = { address: 'terraform_data.x', event: 'after_create' };
  expect(plan.actions).toEqual([FIRST, SECOND].map((address) => ({ address, trigger })));
  expect(plan.text).toMatch(/action\.local_command\.first will be invoked.*"sh".*Actions: 2 to invoke\./s);
  expect((await instance.status()).pendingPlan?.summary).toBe('1 to create, 2 to invoke');

  await instance.approve(plan.planId);
  const log = await instance.logs();
  expect(log).toContainEqual(expect.objectContaining({ address: FIRST, action: 'invoke', phase: 'done' }));
  expect(textOf(log)).toContain(`${SECOND}: said (redacted)`);
  expect(textOf([plan, log])).not.toContain('a-secret-token');
  expect(ledger()).toEqual(['first', 'second']);
});

test('protection holds an action for an approval of its own, and a rollout groups by actions', async () => {
  const [loud, quiet] = [scene('loud'), scene('quiet')];
  const settings = { labels: { set: 'actions' } };
  await loud.instance.apply({ ...loud.spec, settings });
  await quiet.instance.apply({ ...quiet.spec, inputs: { ...quiet.spec.inputs, loud: false }, settings });
  await loud.instance.set({ protect: true });

  const { review, instances } = await world.tempeh.rollout({ labels: settings.labels, inputs: { value: 'two' } });
  const actionsOf = (name: string) =>
    review?.groups.find((group) => group.instances.includes(name))?.effects.map(({ action }) => action);
  expect([actionsOf('loud'), actionsOf('quiet')]).toEqual([['invoke', 'invoke', 'update'], ['update']]);
  expect(instances[0]).toMatchObject({
    outcome: 'awaiting-approval',
    reason: expect.stringContaining('invokes an action'),
  });
  expect(loud.ledger()).toHaveLength(2);
});

test.each([
  ['engines', false],
  ['providers', false],
  ['all', true],
] as const)(
  'an action is in doubt when its %s die, and a retry invokes it and those that it held up',
  async (part, root) => {
    const { instance, ledger, holdFirst } = scene(`killed-${part}`, root);
    const run = await holdFirst();
    await kill(...run[part]);
    expect(await run.ended).toMatchObject({ code: 'interrupted' });
    expect(await instance.status()).toMatchObject({ inDoubt: [FIRST], doubts: [{ action: 'invoke' }] });
    run.release();

    await expect(instance.recover()).rejects.toThrow(`still in doubt: ${FIRST}`);
    await instance.recover({ retry: true });
    expect(ledger()).toEqual(['first', 'first', 'second']);
    expect(await instance.status()).toMatchObject({ status: 'ready', inDoubt: [] });
  },
);

test('after an action fails, the log names those that did not finish', async () => {
  const { instance, spec, ledger } = scene('failing');
  folderWith({ 'fail-first': '' }, spec.inputs.dir);
  await expect(instance.apply(spec)).rejects.toMatchObject({ code: 'engine' });
  expect(await instance.status()).toMatchObject({ status: 'failed', inDoubt: [] });
  expect(textOf(await instance.logs())).toContain(`only if a later plan sets them off: ${FIRST}, ${SECOND}`);
  expect(ledger()).toEqual(['first']);
});

test('a pending plan of release 0.1.0, which hid its actions, is refused before it changes anything', async () => {
  const { instance, spec, ledger } = scene('hidden');
  const { planId } = await instance.plan(spec);
  await world.temporal.workflow.getHandle('tempeh/hidden').terminate();
  const store = await openStore(readSettings(world.env));
  const { pending, revision, ...record } = await readRecord(store, 'hidden');
  const blob = await store.putJsonBlob({ ...(await store.getJsonBlob(pending.blob)), showsActions: undefined });
  await writeRecord(store, { ...record, revision: revision + 1, pending: { ...pending, blob } });

  await expect(instance.approve(planId)).rejects.toThrow('did not show the actions');
  expect([(await instance.status()).stateVersion, ledger()]).toEqual([null, []]);
});

test('the actions that a protected instance is owed wait for an approval, which finishes the run', async () => {
  const { instance, ledger, holdFirst } = scene('owing');
  const run = await holdFirst();
  await kill(...run.engines);
  expect(await run.ended).toMatchObject({ code: 'interrupted' });
  run.release();
  await instance.set({ protect: true });
  await expect(instance.recover({ retry: true })).rejects.toThrow('tempeh approve owing');
  expect(ledger()).toEqual(['first']);
  await instance.approve((await instance.status()).pendingPlan?.id as string);
  expect([ledger(), (await instance.status()).status]).toEqual([['first', 'first', 'second'], 'ready']);
});

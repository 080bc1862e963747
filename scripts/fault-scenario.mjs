// What record-faults.mjs records: the paths that need a kill, a second Temporal, or a request at an awkward moment.
// Where releases differ in how such a request ends, only the path matters, and its result is not checked.
import { equal, ok, rejects } from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { partsUnder, signalAll, supervisorOf } from '../bench/chaos/processes.mjs';
import { run, scratch, startRig } from '../bench/rig.mjs';
import { until } from '../bench/support.mjs';
import { MODULE } from './release-scenario.mjs';

/** @import { Instance, SettingsOptions, Status } from '#dist/index.js' */
/** @import { Env, Rig } from '../bench/rig.mjs' */

const FILE = `variable "path" {}
resource "local_file" "note" {
  filename = var.path
  content  = "kept"
}`;
const SLEEPER = 'resource "time_sleep" "long" { create_duration = "1h" }';
const REPLACED = 'variable "value" {}\nresource "terraform_data" "db" { triggers_replace = var.value }';

const dir = scratch();
/** @param {Promise<unknown>} work */
const whatever = (work) => work.catch(() => undefined);
/** @param {Instance} instance @param {Status} status */
const becomes = (instance, status) =>
  until(`${instance.name} is ${status}`, async () => (await instance.status()).status === status);

/** @param {string} name @param {string} text */
function moduleOf(name, text) {
  mkdirSync(join(dir, name), { recursive: true });
  writeFileSync(join(dir, name, 'main.tf'), text);
  return join(dir, name);
}
const module = moduleOf('module', MODULE);

/** A file that keeps a provisioner, or the policy command, waiting. @param {string} name */
function hold(name) {
  const path = join(dir, name);
  writeFileSync(path, '');
  const reached = () => until(`${name} is reached`, () => existsSync(`${path}.reached`));
  return { path, reached, release: () => rmSync(path) };
}

/** @param {Instance} instance @param {SettingsOptions} [settings] */
async function heldApply(instance, settings) {
  const held = hold(`${instance.name}.apply`);
  await instance.apply({ module, inputs: { hold: held.path }, settings, detach: true });
  await held.reached();
  return held;
}

/** @param {Rig} rig @param {string} instance @param {number} round */
async function sweep({ tempeh, temporal }, instance, round) {
  await tempeh.schedules.set(instance, { every: '300d', instance });
  const workflowId = `sweep-${instance}-${round}`;
  await temporal.workflow.execute('scheduledRefresh', {
    taskQueue: 'tempeh',
    workflowId,
    args: [{ schedule: instance }],
  });
}

/** @type {Record<string, (instance: Instance, rig: Rig) => Promise<void>>} */
const LIVES = {
  async adopted(instance, { env }) {
    const root = moduleOf('plain', MODULE);
    await run('tofu', ['apply', '-auto-approve'], env, root);
    const state = readFileSync(join(root, 'terraform.tfstate'));
    const { plan } = await instance.adopt({ module: root, state, inputs: { value: 'two' } });
    ok(plan.planId);
    await instance.approve(plan.planId);
  },

  async lent(instance) {
    await instance.apply({ module });
    const { stateFile } = await instance.export(join(dir, 'lent-1'), { checkOut: true });
    await instance.state.push(readFileSync(stateFile));
    await instance.export(join(dir, 'lent-2'), { checkOut: true });
    equal((await instance.cancel()).cancelled, 'check-out');
  },

  async healed(instance, rig) {
    const path = join(dir, 'note');
    await instance.apply({ module: moduleOf('file', FILE), inputs: { path }, settings: { onDrift: 'heal' } });
    rmSync(path);
    await sweep(rig, instance.name, 1);
    ok(existsSync(path));
    await sweep(rig, instance.name, 2);
    rmSync(path);
    await instance.refresh();
  },

  async expired(instance) {
    await instance.apply({ module, settings: { ttl: '4s' } });
    await becomes(instance, 'destroyed');
  },

  async reprieved(instance) {
    await instance.apply({ module });
    const planning = hold('reprieved.plan');
    await instance.set({ ttl: '1s' });
    await planning.reached();
    await instance.set({ ttl: '1h' });
    planning.release();
    await until('its expiry has ended', async () => !(await instance.status()).operation);
  },

  async guarded(instance) {
    await instance.apply({ module });
    const planning = hold('guarded.plan');
    const destroying = whatever(instance.destroy());
    await planning.reached();
    await instance.set({ protect: true });
    planning.release();
    await destroying;
  },

  async stopped(instance) {
    await instance.apply({ module: moduleOf('sleeper', SLEEPER), detach: true });
    const begun = async () => (await instance.logs().catch(() => [])).some(({ type }) => type === 'progress');
    await until('its create has begun', begun);
    const queued = await instance.apply({ detach: true });
    await instance.cancel({ operationId: queued.operationId });
    await instance.cancel();
    await instance.plan();
    await whatever(instance.destroy());
  },

  async raw(instance, { temporal }) {
    const { planId } = await instance.plan({ module });
    const request = { id: 'raw', kind: 'approve', planId, preview: true };
    await whatever(temporal.workflow.getHandle('tempeh/raw').executeUpdate('submit', { args: [request] }));
    await instance.refresh();
  },

  async called(instance, { tempeh, temporal }) {
    await instance.apply({ module });
    await temporal.workflow.getHandle('tempeh/called').cancel();
    const held = await heldApply(tempeh.instance('called-busy'));
    await temporal.workflow.getHandle('tempeh/called-busy').cancel();
    held.release();
    await whatever(instance.refresh());
  },

  async listed(_, { tempeh }) {
    const file = join(dir, 'tempeh.yaml');
    moduleOf('replaced', REPLACED);
    for (const value of ['one', 'two', 'one']) {
      const rows = { held: { protect: true }, free: {} };
      writeFileSync(file, JSON.stringify({ defaults: { module: './replaced', inputs: { value } }, instances: rows }));
      await tempeh.up({ file, ...(value === 'one' && { confirm: async () => true }) });
    }
    await tempeh.down({ file, confirm: async () => false });
  },

  async paused(_, { tempeh }) {
    const labels = { paused: 'yes' };
    for (const name of ['wave-1', 'wave-2']) await tempeh.instance(name).apply({ module, settings: { labels } });
    for (const end of /** @type {const} */ (['resume', 'cancel'])) {
      const held = hold(`paused.${end}`);
      const change = { labels, inputs: { hold: held.path }, replace: ['terraform_data.step'] };
      const rollout = tempeh.run((await tempeh.rollout({ ...change, detach: true })).id);
      await held.reached();
      await rollout.pause();
      held.release();
      await until('its first wave is done', async () => (await rollout.status()).instances[0]?.outcome === 'applied');
      await rollout[end]();
      await rollout.watch();
    }
  },
};

/** Loses the worker with all that runs under it, while three instances apply and one plans. @param {Rig} rig */
async function loseHost(rig) {
  const [waits, retries] = [rig.tempeh.instance('waits'), rig.tempeh.instance('retries')];
  const [dismissed, plans] = [rig.tempeh.instance('dismissed'), rig.tempeh.instance('plans')];
  const held = [await heldApply(waits), await heldApply(retries, { onDoubt: 'retry' }), await heldApply(dismissed)];
  const planning = hold('plans.plan');
  await plans.apply({ module, detach: true });
  await planning.reached();
  await rig.worker.killHost();
  for (const each of [...held, planning]) each.release();

  await rig.startWorker();
  await Promise.all([waits, dismissed].map((instance) => becomes(instance, 'interrupted')));
  await rejects(waits.recover(), { code: 'invalid-input' });
  await waits.recover({ retry: true, confirm: async () => true });
  await dismissed.recover({ dismiss: true });
  await Promise.all([retries, plans].map((instance) => becomes(instance, 'ready')));
}

/** @param {Rig} rig */
async function loseEngine({ tempeh, workDir }) {
  const instance = tempeh.instance('imported');
  const text = `resource "random_integer" "n" {\n  min = 1\n  max = 9\n  provisioner "local-exec" { command = "${join(dir, 'wait')}" }\n}`;
  const held = hold('imported.apply');
  const script = `#!/bin/sh\nwhile [ -f ${held.path} ]; do touch ${held.path}.reached; sleep 0.1; done\n`;
  writeFileSync(join(dir, 'wait'), script, { mode: 0o755 });
  await instance.apply({ module: moduleOf('random', text), detach: true });
  await held.reached();
  const supervisor = supervisorOf(workDir, 'imported');
  ok(supervisor);
  signalAll(partsUnder(supervisor).engines, 'SIGKILL');
  await becomes(instance, 'interrupted');
  held.release();
  await instance.recover({ imports: { 'random_integer.n': '5,1,9' }, confirm: async () => true });
}

/**
 * A second Temporal on the same store takes up an apply of the first's, which then gives way.
 * @param {Rig} first @param {Rig} second
 */
async function takeOver(first, second) {
  const [here, there] = [first.tempeh.instance('taken'), second.tempeh.instance('taken')];
  const held = await heldApply(here);
  const { operationId } = await there.apply({ module, inputs: { value: 'two' }, detach: true });
  held.release();
  await there.logs({ operationId, follow: true });
  await here.apply({ inputs: { value: 'three' } });
  await there.set({ labels: { from: 'there' } });
}

/** Returns its rigs, whose Temporals have the histories. @param {Env} given */
export async function playFaults(given) {
  const gate = `${dir}/$TEMPEH_INSTANCE.plan`;
  const policy = `cat >/dev/null; while [ -f ${gate} ]; do touch ${gate}.reached; sleep 0.1; done`;
  const env = { ...given, TEMPEH_LEASE_SECONDS: '8', TEMPEH_POLICY_COMMAND: policy };
  const rig = await startRig({ env, concurrency: 8 });
  for (const [name, live] of Object.entries(LIVES)) await live(rig.tempeh.instance(name), rig);
  await loseEngine(rig);
  await loseHost(rig);
  const second = await startRig({ env: { ...env, TEMPEH_HOME: rig.home, TEMPEH_WORK_DIR: scratch() } });
  await takeOver(rig, second);
  const rigs = [rig, second];
  for (const { worker } of rigs) await worker.kill('SIGTERM');
  return rigs;
}

// What is lost in the middle of an operation: a host, an engine, or the instance itself, to another Temporal.
import { ok, rejects } from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { partsUnder, signalAll, supervisorOf } from '../../bench/chaos/processes.mjs';
import { startCarried } from './guards.mjs';
import { becomes, yes } from './stage.mjs';

/** @import { Rig } from '../../bench/rig.mjs' */
/** @import { Stage } from './stage.mjs' */

/**
 * Loses the worker with all that runs under it, while three instances apply and one plans.
 * @param {Rig} rig @param {Stage} stage
 */
export async function loseHost(rig, { module, hold, heldApply }) {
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
  await waits.recover({ retry: true, confirm: yes });
  await dismissed.recover({ dismiss: true });
  await Promise.all([retries, plans].map((instance) => becomes(instance, 'ready')));
}

/** @param {Rig} rig @param {Stage} stage */
export async function loseEngine({ tempeh, workDir }, { dir, moduleOf, hold }) {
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
  await instance.recover({ imports: { 'random_integer.n': '5,1,9' }, confirm: yes });
}

/**
 * A second Temporal on the same store takes up an apply of the first's, which then gives way.
 * @param {Rig} first @param {Rig} second @param {Stage} stage
 */
export async function takeOver(first, second, { module, heldApply }) {
  const [here, there] = [first.tempeh.instance('taken'), second.tempeh.instance('taken')];
  const held = await heldApply(here);
  const { operationId } = await there.apply({ module, inputs: { value: 'two' }, detach: true });
  held.release();
  await there.logs({ operationId, follow: true });
  await here.apply({ inputs: { value: 'three' } });
  await there.set({ labels: { from: 'there' } });
}

/**
 * A workflow that has given way finds the other Temporal planning, and gives way again. One that is overtaken with a
 * sealed request in hand gives the seal back.
 * @param {Rig} first @param {Rig} second @param {Stage} stage
 */
export async function giveWay(first, second, { module, hold }) {
  const [here, there] = [first.tempeh.instance('contested'), second.tempeh.instance('contested')];
  const planning = hold('contested.plan');
  await here.apply({ module, detach: true });
  await planning.reached();
  await startCarried(second, here.name);
  planning.release();
  await becomes(here, 'ready');

  await here.set({ approvals: 1 });
  await there.set({ labels: { from: 'there' } });
  await here.set({ labels: { from: 'here' } });
}

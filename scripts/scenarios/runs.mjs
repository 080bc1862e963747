// Fleet runs, for the recorded store: reviews, merges, health checks, and the ways back.
import { equal, ok, rejects } from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { yes } from './stage.mjs';

/** @import { RunEvent } from '#dist/index.js' */
/** @import { Rig } from '../../bench/rig.mjs' */
/** @import { Stage } from './stage.mjs' */

/** Its check fails at the value `bad`, and while the file `sick` exists. */
const APP = `variable "value" { default = "one" }
variable "sick" { default = "none" }
variable "net" { default = "" }
resource "terraform_data" "app" { input = [var.value, var.net] }
output "value" { value = var.value }
output "id" { value = terraform_data.app.id }
check "healthy" {
  assert {
    condition     = var.value != "bad" && !fileexists(var.sick)
    error_message = "The app does not answer."
  }
}`;

/** It cannot be planned until `net` is known. */
const COUNTED = `variable "net" {}
resource "terraform_data" "each" {
  count = var.net == "" ? 0 : 1
  input = var.net
}`;

/** A store gains its indexes at this many instances. */
const INDEXED = 16;

/** The files of a repository. @param {string} name @param {Record<string, object>} instances */
const repository = (name, instances) => ({
  'tempeh.yaml': JSON.stringify({ name, defaults: { module: './app', labels: { of: name } }, instances }),
  'app/main.tf': APP,
  'counted/main.tf': COUNTED,
});

/** Returns the manifest. @param {Stage} stage @param {string} name @param {Record<string, object>} instances */
const checkOut = ({ folderOf }, name, instances) => join(folderOf(name, repository(name, instances)), 'tempeh.yaml');

/** Returns the repository whose review `open` is yet to be merged. @param {Rig} rig @param {Stage} stage */
export async function playReviews({ tempeh }, stage) {
  /** @param {string} value */
  const rows = (value) => ({
    'shop-net': { inputs: { value } },
    'shop-web': { inputs: { net: { $output: 'shop-net.value' } } },
  });
  const file = checkOut(stage, 'shop', rows('one'));
  ok((await tempeh.up({ file })).ok);

  checkOut(stage, 'shop', rows('two'));
  for (const changed of [false, true]) ok((await tempeh.up({ file, dryRun: true, changed, saveAs: 'undone' })).ok);
  const merge = await tempeh.up({ file, reviewed: 'undone', waves: [1], verify: true, bake: '1s', reason: 'Merged.' });
  ok(merge.ok);
  ok((await tempeh.run(merge.id).undo({ confirm: yes })).ok);
  await rejects(tempeh.up({ file, reviewed: 'undone' }), { code: 'refused' });

  checkOut(stage, 'shop', rows('merged'));
  ok((await tempeh.up({ file, dryRun: true, saveAs: 'open' })).ok);
  return repository('shop', rows('merged'));
}

/** One run rolls itself back, and one is left stopped after its bake. @param {Rig} rig @param {Stage} stage */
export async function playHealth({ tempeh }, stage) {
  const sick = join(stage.dir, 'sick');
  const file = checkOut(stage, 'health', { canary: { inputs: { sick } }, spared: {} });
  ok((await tempeh.up({ file })).ok);
  const change = { labels: { of: 'health' }, waves: [1], verify: true };
  equal((await tempeh.rollout({ ...change, inputs: { value: 'bad' }, onFailure: 'rollback' })).status, 'rolled-back');

  /** @param {RunEvent} event */
  const onEvent = ({ type }) => (type === 'baking' ? writeFileSync(sick, '') : undefined);
  equal((await tempeh.rollout({ ...change, inputs: { value: 'two' }, bake: '8s', onEvent })).status, 'stopped');
}

/** A run that asks twice, and a `down` that is paused and approved by hand. @param {Rig} rig @param {Stage} stage */
export async function playRounds({ tempeh }, stage) {
  const before = { deferred: { module: './counted', inputs: { net: 'old' } } };
  ok((await tempeh.up({ file: checkOut(stage, 'rounds', before) })).ok);
  const deferred = { module: './counted', inputs: { net: { $output: 'early.id' } } };
  const file = checkOut(stage, 'rounds', { early: {}, deferred });
  let rounds = 0;
  ok((await tempeh.up({ file, confirm: async () => ++rounds > 0 })).ok);
  equal(rounds, 2);

  const down = tempeh.run((await tempeh.down({ file, awaitApproval: true, detach: true })).id);
  await down.pause();
  await down.approve();
  await down.resume();
  ok((await down.watch()).ok);
}

/** Enough linked instances for every index, all out of date. @param {Rig} rig @param {Stage} stage */
export async function playMany({ tempeh }, stage) {
  const leaves = Array.from({ length: INDEXED }, (_, at) => [
    `leaf-${at}`,
    { inputs: { net: { $output: 'hub.value' } } },
  ]);
  ok((await tempeh.up({ file: checkOut(stage, 'many', { hub: {}, ...Object.fromEntries(leaves) }) })).ok);
  await tempeh.instance('hub').apply({ inputs: { value: 'two' } });
}

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { keys } from '../../../dist/store/layout.js';
import { openStore } from '../../../dist/store/open.js';
import { act, button, card, expectAccessible, link, openConsole, refusalOf, shows } from '../../support/browser.js';
import { startTeam } from '../../support/team.js';
import { scratch } from '../../support/tools.js';
import { fixture, folderWith } from '../../support/world.js';

const { world, url, viewer, operator, admin } = await startTeam(['--temporal-ui', 'http://127.0.0.1:1/ui/']);
const { tempeh } = world;
const SECRET = 'hunter2-of-the-console';

async function site(name: string, inputs = {}, settings = {}) {
  const dir = scratch();
  await tempeh.instance(name).apply({ module: fixture('site'), inputs: { dir, token: SECRET, ...inputs }, settings });
  return join(dir, 'index.html');
}

/** Its second resource notes each run of its provisioner in `began`, and then waits for `go`. */
async function gatedPlan(name: string) {
  const dir = scratch();
  const module = folderWith({
    'main.tf': `resource "terraform_data" "first" {}
      resource "terraform_data" "gate" {
        input = terraform_data.first.id
        provisioner "local-exec" { command = "cd ${dir}; echo >> began; echo at-the-$((1 + 1))nd; until [ -e go ]; do sleep 0.1; done" }
      }
      resource "terraform_data" "last" { input = terraform_data.gate.id }`,
  });
  const { planId } = await tempeh.instance(name).plan({ module });
  const page = await openConsole(url, operator.token);
  await page.goto(`/instances/${name}/plans/${planId}`);
  await act(page, button(page, 'Approve'), 'Approve and apply');
  await shows(card(page, 'Log'), 'at-the-2nd');
  return { page, go: () => writeFileSync(join(dir, 'go'), ''), runs: () => readFileSync(join(dir, 'began')).length };
}

test('shows the spec, outputs, resources and graph, and a secret only to an admin who asks', async () => {
  await site('shop.eu', { title: 'Shop' });
  const page = await openConsole(url, admin.token);
  await page.goto('/instances/shop.eu');
  await shows(card(page, 'Spec'), /Engine tofu 1\.11\.5.*hashicorp\/local 2\.9\.0/);
  await shows(card(page, 'Inputs'), /title "Shop" token \(sensitive value\)/);
  await shows(card(page, 'Outputs'), /login \(sensitive value\).*name "\w+-\w+"/);
  expect(await link(page, 'Workflow').getAttribute('href')).toBe(
    `http://127.0.0.1:1/ui/namespaces/${world.namespace}/workflows/tempeh%2Fshop.eu`,
  );
  await expectAccessible(page);

  await link(page, 'Resources').click();
  expect(await button(page, 'local_file.page').getAttribute('title')).toBe('local_file.page needs random_pet.name');
  await button(page, 'local_sensitive_file.token').click();
  await page.reload();
  await shows(card(page, 'Resources'), /^Resources local_sensitive_file\.token .*content \(sensitive value\)/);
  await expectAccessible(page);
  await link(page, 'Logs').click();
  await shows(card(page, 'Latest log'), 'local_file.page: create done');
  await expectAccessible(page);
  await link(page, 'History').click();
  await link(page, 'Plan').click();
  await shows(page, /made state version 1.*content \(sensitive value\)/);
  expect(page.heard.join()).toContain('(sensitive value)');
  expect(page.heard.join()).not.toContain(SECRET);

  await page.goto('/instances/shop.eu');
  await act(page, button(page, 'Reveal'), 'Show the secret', 'On call');
  await shows(card(page, 'Outputs'), SECRET);
  expect((await tempeh.audit({ instance: 'shop.eu' })).at(-1)).toMatchObject({
    by: 'admin',
    action: 'outputs',
    reason: 'On call',
  });
  await button(page, 'Hide').click();
  expect(await page.content()).not.toContain(SECRET);
});

test('disables what a role or a guard forbids, and says why', async () => {
  await site('guarded', {}, { protect: true, labels: { ['k'.repeat(60)]: 'v'.repeat(60) } });
  const page = await openConsole(url, viewer.token);
  await page.goto('/instances/guarded');
  expect(await refusalOf(page, 'Plan')).toMatch('needs the role planner');
  for (const name of ['Refresh', 'Roll back', 'Destroy']) expect(await refusalOf(page, name)).toMatch('role operator');
  expect(await refusalOf(page, 'Reveal')).toMatch('role admin');
  await expectAccessible(page);
  await button(page, 'Plan').focus();
  await page.keyboard.press('Enter');
  await shows(page.getByRole('dialog'), 'viewer may not plan guarded');

  const other = await openConsole(url, operator.token);
  await other.goto('/instances/guarded');
  expect(await refusalOf(other, 'Destroy')).toMatch('guarded is protected');
  expect(await button(other, 'Refresh').isEnabled()).toBe(true);
});

test('refreshes, shows the drift, and repairs it through a plan', async () => {
  const file = await site('drifting');
  rmSync(file);
  const page = await openConsole(url, operator.token);
  await page.goto('/instances/drifting');
  await act(page, button(page, 'Refresh'), 'Refresh now');
  await shows(page, 'It found drift in 1 resource');
  await link(page, 'Go to drifting').click();
  await shows(card(page, 'Drift'), 'Vanished local_file.page');
  await expectAccessible(page);

  await act(page, button(page, 'Plan the repair'), 'Make a plan');
  await link(page, 'Review the plan').click();
  await shows(card(page, 'Changes'), 'local_file.page will be created');
  expect(existsSync(file)).toBe(false);
  await act(page, button(page, 'Approve'), 'Approve and apply');
  await shows(page, 'It has succeeded');
  expect(existsSync(file)).toBe(true);
});

test('tells what each version changed, rolls back, and destroys only after naming what goes', async () => {
  const file = await site('short-lived', { title: 'One' });
  await tempeh.instance('short-lived').apply({ inputs: { title: 'Two' } });
  const page = await openConsole(url, operator.token);
  await page.goto('/instances/short-lived');
  await link(page, 'Roll back').click();
  await shows(page, /Version 2 · Apply.*Changed local_file\.page input title "One" "Two".*Version 1/);
  await expectAccessible(page);
  await act(page, button(page, 'Roll back to 1'), 'Plan the rollback');
  await link(page, 'Review the plan').click();
  await act(page, button(page, 'Approve'), 'Approve and apply');
  await shows(page, 'It made state version 3');
  expect(readFileSync(file, 'utf8')).toMatch(/^One/);

  await link(page, 'Go to short-lived').click();
  await act(page, button(page, 'Destroy'), 'Plan the destroy');
  await link(page, 'Review the plan').click();
  await button(page, 'Approve').click();
  await shows(page.getByRole('dialog'), /Delete local_file\.page Delete local_sensitive_file\.token Delete random_pet/);
  await expectAccessible(page);
  await page.keyboard.press('Enter');
  await button(page, 'Go back').click();
  expect((await tempeh.instance('short-lived').status()).status).toBe('awaiting-approval');
  await act(page, button(page, 'Approve'), 'Approve and destroy');
  await shows(page, 'It has succeeded');
  expect(existsSync(file)).toBe(false);
});

test("follows each resource's progress and the log while an apply runs", async () => {
  const { page, go } = await gatedPlan('watched');
  const progress = card(page, 'Resources');
  await shows(
    progress,
    /terraform_data\.gate Create Started terraform_data\.last Create Waiting terraform_data\.first Create Done/,
  );
  await page.reload();
  await shows(card(page, 'Log'), 'at-the-2nd');
  await expectAccessible(page);
  go();
  await shows(progress, /^Resources 3 done Resource/);
  await shows(card(page, 'Log'), 'terraform_data.last: create done');
  await shows(page, 'It made state version 1');
});

test('cancels an apply, and recovers it only after a decision on what is in doubt', async () => {
  const { page, go, runs } = await gatedPlan('cut');
  await button(page, 'Cancel').click();
  await page.getByLabel('Kill the engine').check();
  await button(page, 'Stop it').click();
  await shows(page, 'cut was interrupted');

  await page.getByRole('link', { name: /^Attention/ }).click();
  await link(page.getByRole('listitem').filter({ hasText: 'In doubt: terraform_data.gate' }), 'Settle it').click();
  expect(await refusalOf(page, 'Plan')).toMatch('was interrupted');
  await button(page, 'Recover').click();
  await expectAccessible(page);
  await button(page, 'Recover it').click();
  expect(await page.getByRole('dialog').isVisible()).toBe(true);
  const unseen = { doubt: 'retry', interruptedAt: '2001-01-01T00:00:00.000Z' };
  expect((await operator.http('POST', '/instances/cut/recover', unseen)).json.error.message).toMatch(
    'interrupted again',
  );
  expect((await admin.http('POST', '/instances/cut/repair')).json).toEqual({ repaired: false });
  expect(runs()).toBe(1);

  go();
  await page.getByLabel('Finish it').check();
  await button(page, 'Recover it').click();
  await shows(page, /Recovery of cut.*It has succeeded/);
  expect(runs()).toBe(2);
  expect((await tempeh.instance('cut').status()).status).toBe('ready');
});

test('settles a create that a cancel cut short by a plan that imports it', async () => {
  const module = folderWith({ 'main.tf': 'resource "time_sleep" "slow" { create_duration = "1h" }' });
  const { planId } = await tempeh.instance('unsure').plan({ module });
  const page = await openConsole(url, operator.token);
  await page.goto(`/instances/unsure/plans/${planId}`);
  await act(page, button(page, 'Approve'), 'Approve and apply');
  await shows(card(page, 'Resources'), 'Started');
  await act(page, button(page, 'Cancel'), 'Stop it');
  await shows(page, 'Apply of unsure Cancelled');

  await link(page, 'Go to unsure').click();
  await button(page, 'Settle it').click();
  await button(page, 'Make a plan').click();
  await link(page, 'Review the plan').click();
  await button(page, 'Approve').click();
  await shows(page.getByRole('dialog'), 'it may exist outside the state');

  await page.goto('/instances/unsure');
  await button(page, 'Settle it').click();
  await page.getByLabel('The id of time_sleep.slow').fill('1h,');
  await button(page, 'Make a plan').click();
  await link(page, 'Review the plan').click();
  await shows(card(page, 'Changes'), /time_sleep\.slow .*imported/);
});

test('does not call a replacement done when only its delete was', async () => {
  const module = folderWith({
    'main.tf': `variable "exit" { type = number }
      resource "terraform_data" "base" {
        triggers_replace = var.exit
        provisioner "local-exec" { command = "exit \${var.exit}" }
      }
      resource "terraform_data" "top" { triggers_replace = terraform_data.base.id }`,
  });
  const instance = tempeh.instance('halved');
  await instance.apply({ module, inputs: { exit: 0 } });
  await expect(instance.apply({ inputs: { exit: 1 } })).rejects.toThrow('provisioner');
  const page = await openConsole(url, viewer.token);
  await page.goto(`/instances/halved/operations/${(await instance.history()).at(-1).operationId}`);
  await shows(card(page, 'Resources'), /terraform_data\.base Replace Failed.*terraform_data\.top Replace Cut off/);
});

test('lists an instance whose record is damaged, and lets an admin write that anew', async () => {
  await site('torn');
  const store = await openStore(readSettings(world.env));
  await store.blobs.put((await store.list(keys.recordsOf('torn'))).at(-1).key, Buffer.from('torn'));
  const page = await openConsole(url, admin.token);
  await page.goto('/?kind=doubt');
  await link(page, 'torn').click();
  expect(await refusalOf(page, 'Refresh')).toMatch('cannot be read');
  await act(page, button(page, 'Recover'), 'Write its record anew');
  await shows(page, 'torn Ready');
});

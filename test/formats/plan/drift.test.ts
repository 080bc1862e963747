import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findDrift, renderDrift } from '../../../src/formats/plan/drift.js';
import { refreshedState } from '../../../src/formats/plan/file.js';
import { healObjection } from '../../../src/formats/plan/heal.js';
import { viewPlan } from '../../../src/formats/plan/view.js';
import type { Drift } from '../../../src/model/changes.js';
import { startRestApi } from '../../support/rest-api.js';
import { ENGINES } from '../../support/tools.js';
import { Sandbox } from './sandbox.js';

/** One check, as a schedule makes it. `save` keeps the refreshed state. */
async function check(box: Sandbox, { earlier = [] as Drift[], save = false } = {}) {
  const before = box.state();
  const showJson = await box.plan();
  const after = refreshedState(readFileSync(join(box.dir, 'saved'))) ?? new Uint8Array();
  if (save) box.write('terraform.tfstate', Buffer.from(after).toString());
  const view = box.view();
  const drift = findDrift({ before, after, showJson, earlier, view });
  const plan = viewPlan(showJson, view);
  return { drift, plan, objection: healObjection({ plan, drift, state: before, addressing: view }) };
}

const files = (note = 'same') => `
resource "local_file" "page" {
  for_each = toset(["a", "b", "c"])
  filename = each.key
  content  = each.key
}
resource "terraform_data" "follows" { input = local_file.page["a"].id }
resource "terraform_data" "replaced" { triggers_replace = local_file.page["b"].id }
data "local_file" "read" { filename = "read" }
data "local_file" "shown" { filename = "shown" }
resource "terraform_data" "reader" { input = md5(data.local_file.read.content) }
resource "terraform_data" "other" { input = "${note}" }
output "shown" { value = data.local_file.shown.content }
`;

describe.concurrent.each(ENGINES)('drift on %s', (engine) => {
  test('a change in place stays drift after it is saved, until it is undone', async ({ onTestFinished }) => {
    const api = await startRestApi();
    onTestFinished(() => api.close());
    const box = new Sandbox(engine, 'root').write('terraform.tfvars', `url = "${api.url}"`);
    await box.module(readFileSync(new URL('../../fixtures/rest/main.tf', import.meta.url), 'utf8')).init();
    await box.apply();
    const data = (size: string) => JSON.stringify(JSON.stringify({ id: 'web', size }));
    const resized = (size: string) => [
      {
        address: 'restapi_object.server',
        kind: 'changed',
        attributes: [{ path: 'data', before: data('small'), after: data(size) }],
      },
    ];

    api.objects.set('web', { id: 'web', size: 'large' });
    const first = await check(box, { save: true });
    expect(first.drift).toEqual(resized('large'));
    expect(first.objection).toBeUndefined();
    expect(renderDrift(first.drift)).toMatch(/~ restapi_object.server has changed\n +~ data = .*small.* -> .*large/);
    expect((await check(box, { earlier: first.drift })).drift).toEqual(resized('large'));

    api.objects.set('web', { id: 'web', size: 'huge' });
    const second = await check(box, { earlier: first.drift, save: true });
    expect(second.drift).toEqual(resized('huge'));

    api.objects.set('web', { id: 'web', size: 'small' });
    box.write('terraform.tfvars', `url = "${api.url}"\nsize = "pending"`);
    const undone = await check(box, { earlier: second.drift });
    expect(undone.plan.changed).toBe(true);
    expect(undone.drift).toEqual([]);
  });

  test('only what the plan acts on is drift, and only a harmless plan heals unattended', async () => {
    const box = await new Sandbox(engine).module(files()).write('read', '1').write('shown', '1').init();
    await box.apply();
    const remove = (name: string) => rmSync(join(box.dir, name));

    box.write('shown', '2').write('read', '2');
    remove('a');
    const found = await check(box);
    expect(found.drift).toEqual([
      {
        address: 'data.local_file.read',
        kind: 'changed',
        attributes: [{ path: 'content', before: '"1"', after: '"2"' }],
      },
      { address: 'local_file.page["a"]', kind: 'vanished', attributes: [] },
    ]);
    expect(found.objection).toBeUndefined();

    const pending = await check(box.module(files('edited')));
    expect(pending.drift).toEqual(found.drift);
    expect(pending.objection).toBe('the plan goes beyond the drift: it would also change terraform_data.other');

    remove('b');
    expect((await check(box)).objection).toBe('the plan would replace terraform_data.replaced');

    remove('c');
    const all = await check(box, { save: true });
    expect(all.objection).toContain('every object of the provider hashicorp/local has vanished');
    expect((await check(box, { earlier: all.drift })).drift).toEqual(all.drift);
  });
});

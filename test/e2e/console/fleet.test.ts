import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { act, button, card, expectAccessible, link, openConsole, refusalOf, shows } from '../../support/browser.js';
import { startTeam } from '../../support/team.js';
import { scratch } from '../../support/tools.js';
import { fixture, folderWith } from '../../support/world.js';

const { world, url, viewer, operator, admin } = await startTeam();
const { tempeh } = world;

const module = folderWith({
  'main.tf': `variable "mood" { default = "well" }
    resource "terraform_data" "app" {
      triggers_replace = var.mood
      provisioner "local-exec" { command = "test \${var.mood} != broken" }
    }
    check "health" {
      assert {
        condition     = var.mood != "ill"
        error_message = "It is ill."
      }
    }`,
});

beforeAll(async () => {
  const apply = (name: string, mood: string, settings = {}) =>
    tempeh.instance(name).apply({ module, inputs: { mood }, settings: { labels: { env: 'prod' }, ...settings } });
  const dir = scratch();
  await Promise.all([
    apply('calm', 'well', { labels: { env: 'dev' }, ttl: '30d' }),
    apply('expiring', 'well', { ttl: '2h' }),
    apply('ailing', 'ill', { ttl: '2h', protect: true }),
    expect(apply('failing', 'broken')).rejects.toThrow('provisioner'),
    tempeh.instance('site').apply({ module: fixture('site'), inputs: { dir } }),
    tempeh.instance('waiting').plan({ module }),
  ]);
  rmSync(join(dir, 'index.html'));
  await tempeh.instance('site').refresh();
});

test('lists what waits for a person, each with its next step', async () => {
  const page = await openConsole(url, operator.token);
  await page.goto('/');
  const items = page.getByRole('list', { name: 'What waits' }).getByRole('listitem');
  await items.first().waitFor();
  expect((await items.allInnerTexts()).map((text) => text.replace(/\s+/g, ' '))).toEqual([
    expect.stringMatching(/^To approve waiting 1 to create .* Review the plan$/),
    expect.stringMatching(/^Failed failing .*provisioner.* Read the log$/),
    expect.stringMatching(/^Drifted site .*local_file\.page.* Plan the repair$/),
    expect.stringMatching(/^Failing checks ailing .*check\.health.* Check again$/),
    expect.stringMatching(/^Expiring expiring .*in 2 hours Extend$/),
  ]);
  await expectAccessible(page);

  await button(page, 'Extend').click();
  await page.getByLabel('Time to live').fill('a week');
  await button(page, 'Set the time to live').click();
  await shows(page.getByRole('dialog'), '"a week" is not a valid time to live');
  await page.getByLabel('Time to live').fill('1h');
  await button(page, 'Set the time to live').click();
  await shows(page.getByRole('dialog'), 'That would end it sooner');
  await page.getByLabel('Time to live').fill('7d');
  await button(page, 'Set the time to live').click();
  await shows(page, 'Expiring 0');

  await button(page, 'Failed 1').click();
  await page.reload();
  await link(page, 'Read the log').click();
  expect(
    await page
      .goBack()
      .then(() => items.first().waitFor())
      .then(() => items.count()),
  ).toBe(1);
  await page.goForward();
  await shows(page, /It did not succeed.*exit status 1.*terraform_data\.app Create Failed/);
  await expectAccessible(page);
});

test('pictures the fleet, filters it through the address, and follows it by itself', async () => {
  const page = await openConsole(url, viewer.token);
  const lists = (...names: string[]) =>
    expect.poll(() => page.locator('tbody .name').allInnerTexts(), { timeout: 60_000 }).toEqual(names);
  await page.goto('/fleet');
  await lists('ailing', 'calm', 'expiring', 'failing', 'site', 'waiting');
  await shows(card(page, 'By status'), 'Ready 3 Awaiting approval 1 Drifted 1 Failed 1');
  await shows(card(page, 'By module version'), /2 versions.* 3 ready 1 failed.* 1 drifted/);
  await expectAccessible(page);

  await card(page, 'By module version').getByRole('button').first().click();
  await lists('ailing', 'calm', 'expiring', 'failing');
  await page.getByLabel('Label', { exact: true }).selectOption('env=prod');
  await lists('ailing', 'expiring', 'failing');
  await page.getByLabel('Status', { exact: true }).selectOption('ready');
  await lists('ailing', 'expiring');
  await page.getByRole('searchbox').fill('AIL');
  await lists('ailing');
  await page.reload();
  await lists('ailing');
  expect(await page.getByRole('searchbox').inputValue()).toBe('AIL');

  await tempeh.instance('ailing').set({ labels: { env: 'test' } });
  await shows(page, 'No instance matches');
  await button(page, 'Clear the filters').click();
  await lists('ailing', 'calm', 'expiring', 'failing', 'site', 'waiting');
  expect(await page.getByRole('searchbox').inputValue()).toBe('');
});

test('finds a resource by its id, and leads to it', async () => {
  const { name: id } = await tempeh.instance('site').outputs();
  const page = await openConsole(url, viewer.token);
  await page.goto('/search');
  await page.getByLabel('An id, name, address or type').fill(id.value);
  await shows(page.getByRole('table'), /^Instance Address Id site random_pet\.name \w+-\w+$/);
  await expectAccessible(page);
  await link(page, 'random_pet.name').click();
  await shows(card(page, 'Resources'), 'separator "-"');
  await page.goto('/search?type=terraform_data&labels=env=dev');
  await shows(page.getByRole('table'), /^Instance Address Id calm terraform_data\.app \S+$/);
});

test('reads the audit trail by instance and by person, newest first', async () => {
  await operator.tempeh.instance('calm').set({ labels: { tier: 'gold' }, reason: 'They pay more' });
  await expect(viewer.tempeh.instance('calm').refresh()).rejects.toThrow('role operator');
  const page = await openConsole(url, viewer.token);
  await page.goto('/audit?since=1h');
  await page.getByLabel("An instance's whole name").fill('calm');
  await shows(
    page.getByRole('table'),
    /^((?!site).)*viewer refresh calm Refused.*operator set calm Succeeded They pay more.* apply calm((?!site).)*$/,
  );
  await expectAccessible(page);
  await page.getByLabel('Who asked or approved').fill('operator');
  await expect.poll(() => page.locator('tbody tr').count(), { timeout: 60_000 }).toBe(1);
});

test('lets only an admin set and remove schedules, and shows what a sweep found', async () => {
  const reader = await openConsole(url, operator.token);
  await reader.goto('/schedules');
  await shows(reader, 'tempeh schedule set');
  expect(await refusalOf(reader, 'New schedule')).toMatch('needs the role admin');

  const page = await openConsole(url, admin.token);
  await page.goto('/schedules');
  await button(page, 'New schedule').click();
  await page.getByLabel('Id', { exact: true }).fill('often');
  await page.getByLabel('Only this instance').fill('site');
  await page.getByLabel('Every').fill('1s');
  await button(page, 'Save the schedule').click();
  await shows(page.getByRole('alert'), '5s');
  await expectAccessible(page);
  await page.getByLabel('Every').fill('5s');
  await button(page, 'Save the schedule').click();
  await shows(reader, /often.*Every 5s Checks site.*1 checked Drifted site/);
  await expectAccessible(reader);

  await button(page, 'Edit').click();
  await page.getByLabel('Every').fill('6h');
  await button(page, 'Save the schedule').click();
  await shows(reader, 'Every 6h Checks site');
  await act(page, button(page, 'Remove'), 'Remove it');
  expect(await tempeh.schedules.list()).toEqual([]);
});

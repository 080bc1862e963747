import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { act, button, card, expectAccessible, link, openConsole, refusalOf, shows } from '../../support/browser.js';
import { startTeam } from '../../support/team.js';
import { scratch } from '../../support/tools.js';
import { folderWith } from '../../support/world.js';

const { world, url, viewer, operator } = await startTeam();
const { tempeh } = world;

/** Release 2 waits for a file of the instance's name. */
const MODULE = `variable "name" { type = string }
  variable "gates" { type = string }
  variable "release" { default = "1" }
  variable "large" { default = false }
  resource "terraform_data" "app" { input = "\${var.release}-\${var.large ? "XL" : "S"}" }
  resource "terraform_data" "start" {
    triggers_replace = var.release
    provisioner "local-exec" { command = "until [ \${var.release} != 2 -o -e \${var.gates}/\${var.name} ]; do sleep 0.1; done" }
  }
  check "health" {
    assert {
      condition     = var.release != "ill"
      error_message = "It does not answer."
    }
  }`;

const LINKED = `variable "keys" { type = string }
  resource "terraform_data" "each" { for_each = toset([var.keys]) }
  output "id" { value = terraform_data.each[var.keys].id }`;

async function fleetOf(team: string, size: number) {
  const gates = scratch();
  const names = Array.from({ length: size }, (_, index) => `${team}${index + 1}`);
  const rows = names.map((name, index) => [
    name,
    { module: './m', labels: { team }, inputs: { name, gates, large: index === 2 } },
  ]);
  const dir = folderWith({
    'm/main.tf': MODULE,
    'tempeh.yaml': JSON.stringify({ instances: Object.fromEntries(rows) }),
  });
  await tempeh.up({ file: join(dir, 'tempeh.yaml') });
  return {
    open: (name: string) => writeFileSync(join(gates, name), ''),
    releases: () =>
      Promise.all(names.map(async (name) => (await tempeh.instance(name).status()).spec.inputs.release ?? '1')),
    async rollout(...args: string[]) {
      const { stdout, all } = await world.cli([
        'rollout',
        '--label',
        `team=${team}`,
        ...args,
        '--await-approval',
        '--detach',
        '--json',
      ]);
      expect(JSON.parse(stdout).status, all).toBe('awaiting-approval');
      return JSON.parse(stdout).id;
    },
  };
}

test('shows a review with its odd value, then approves, pauses, resumes and undoes the run', async () => {
  const { rollout, open, releases } = await fleetOf('a', 3);
  const id = await rollout('--var', 'release=2', '--waves', '1,100%');
  const reader = await openConsole(url, viewer.token);
  await reader.goto(`/runs/${id}`);
  for (const name of ['Approve', 'Pause', 'Cancel']) expect(await refusalOf(reader, name)).toMatch('role operator');

  const page = await openConsole(url, operator.token);
  await page.goto('/');
  await link(page, 'Review the run').click();
  await shows(card(page, 'Review'), /3 instances do this.*terraform_data\.app\.input "2-XL" Odd a3 "2-S" a1, a2/);
  await expectAccessible(page);
  await link(card(page, 'Review'), 'a3').click();
  await shows(card(page, 'Changes'), '"1-XL" "2-XL"');
  await page.goBack();

  await button(page, 'Approve').click();
  await shows(page.getByRole('dialog'), /resources of 3 instances.*Replace terraform_data\.start in a1, a2, a3/);
  await button(page, 'Approve and start').click();
  const waves = card(page, 'Waves');
  await shows(waves, /Wave 1.* a1 running Wave 2.* a2 pending a3 pending/);
  await expectAccessible(page);
  await act(page, button(page, 'Pause'), 'Pause the run');
  for (const name of ['a1', 'a2', 'a3']) open(name);
  await shows(waves, /a1 applied Wave 2.* a2 pending a3 pending/);
  await shows(reader, 'Paused');
  await act(page, button(page, 'Resume'), 'Resume the run');
  await shows(page, /Succeeded.*a1 applied.*a2 applied a3 applied/);
  expect(await releases()).toEqual(['2', '2', '2']);

  await act(page, button(page, 'Undo'), 'Plan the undo', 'It was slow');
  await shows(page, /Awaiting approval tempeh rollout undo, by operator.*It was slow/);
  expect(await releases()).toEqual(['2', '2', '2']);
  await act(page, button(page, 'Approve'), 'Approve and start');
  await shows(waves, /^Waves 3 rolled back/);
  expect(await releases()).toEqual(['1', '1', '1']);

  await link(page.getByRole('navigation', { name: 'Main' }), 'Runs').click();
  await shows(page.getByRole('table'), /tempeh rollout undo operator.*Succeeded tempeh rollout .*Succeeded tempeh up/);
  await expectAccessible(page);
});

test('shows the bake time, cancels, and tells why a wave is unhealthy', async () => {
  const { rollout, releases } = await fleetOf('b', 2);
  const page = await openConsole(url, operator.token);
  await page.goto(`/runs/${await rollout('--var', 'release=3', '--bake', '1h')}`);
  await act(page, button(page, 'Approve'), 'Approve and start');
  await shows(page, /Bake time 1h a wave.*Wave 1 · 1 instance Baking: 59m\w* left b1 applied/);
  await act(page, button(page, 'Cancel'), 'Cancel the run');
  await shows(page, /Cancelled.*b2 not run/);
  expect(await releases()).toEqual(['3', '1']);

  await page.goto(`/runs/${await rollout('--var', 'release=ill', '--verify')}`);
  await act(page, button(page, 'Approve'), 'Approve and start');
  await shows(card(page, 'Health and failures'), /b1 Unhealthy.*It does not answer/);
  await shows(page, /Stopped.*b1 unhealthy.*b2 not run/);
  await expectAccessible(page);
  await page.goto('/');
  await shows(page, /Failed Run \S+ tempeh rollout stopped, with too many failures/);
});

test('lists a stopped run until it is undone, or later runs have succeeded with all that it left', async () => {
  const { rollout } = await fleetOf('d', 2);
  const isListed = async (id: string) =>
    (await operator.http('GET', '/attention?kind=failure')).json.items.some(({ run }) => run === id);
  const roll = async (label: string, release: string, ...args: string[]) =>
    JSON.parse((await world.cli(['rollout', '--label', label, '--var', release, ...args, '--yes', '--json'])).stdout);
  const mend = async (name: string, release: string) => {
    await tempeh.instance(name).set({ labels: { own: name } });
    expect((await roll(`own=${name}`, release)).status).toBe('succeeded');
  };
  const { id: stopped } = await roll('team=d', 'release=ill', '--verify');
  const waiting = await rollout('--var', 'release=4');
  expect(await isListed(stopped)).toBe(true);
  await tempeh.run(waiting).cancel();
  await mend('d1', 'release=4');
  expect(await isListed(stopped)).toBe(true);

  const retry = await roll('team=d', 'release=ill', '--verify');
  expect([await isListed(stopped), await isListed(retry.id)]).toEqual([true, true]);
  expect((await world.cli(['rollout', 'undo', retry.id, '--yes'])).exitCode).toBe(0);
  expect([await isListed(stopped), await isListed(retry.id)]).toEqual([true, false]);
  await mend('d2', 'release=4');
  expect(await isListed(stopped)).toBe(false);
});

test('names changed settings before an approval, and approves no round but the one that was read', async () => {
  const manifest = (settings: object) => ({ name: 'rounds', instances: { c1: { module: './m', ...settings } } });
  const write = (content: object, dir?: string) =>
    folderWith({ 'm/main.tf': LINKED, 'tempeh.yaml': JSON.stringify(content) }, dir);
  const dir = write(manifest({ inputs: { keys: 'one' } }));
  const file = join(dir, 'tempeh.yaml');
  const up = async () =>
    JSON.parse((await world.cli(['up', '-f', file, '--await-approval', '--detach', '--json'])).stdout).id;
  await tempeh.up({ file });
  write(manifest({ inputs: { keys: 'one' }, ttl: '1d' }), dir);
  const page = await openConsole(url, operator.token);
  const id = await up();
  await page.goto(`/runs/${id}`);
  await button(page, 'Approve').click();
  await shows(page.getByRole('dialog'), /settings for 1 other instance.*It changes settings setting ttl.*1d in c1/);
  expect((await operator.http('POST', `/runs/${id}/approve`, { round: 1 })).json.error.message).toMatch(
    'another review',
  );
  await tempeh.run(id).cancel();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect((await operator.http('POST', `/runs/${id}/approve`, { round: 0 })).status).toBe(409);

  // Which resources c2 has is known only once c1 is applied, so it is asked about in a second round.
  const pair = (release: string) => ({
    name: 'rounds',
    instances: {
      c1: { module: './m', inputs: { keys: release } },
      c2: { module: './m', inputs: { keys: { $output: 'c1.id' } } },
    },
  });
  await tempeh.up({ file: join(write(pair('one'), dir), 'tempeh.yaml') });
  write(pair('two'), dir);
  await page.goto(`/runs/${await up()}`);
  await act(page, button(page, 'Approve'), 'Approve and start');
  await shows(page, /put up a new review since you opened this page.*Delete terraform_data\.each\S+ in c2/);
  expect(await refusalOf(page, 'Approve')).toMatch('Read it first');
  await shows(card(page, 'Waves'), /Wave 1.* c1 applied c2 pending$/);
  await button(page, 'I have read the new review').click();
  await act(page, button(page, 'Approve'), 'Approve and start');
  await shows(page, /Succeeded.*c1 applied c2 applied/);
});

test('leaves a plan that protection held to its instance, and asks about a `down` as a destroy', async () => {
  const write = (keys: string, dir?: string) => {
    const instances = {
      base: { module: './m', inputs: { keys: 'base' } },
      top: { module: './m', inputs: { keys }, protect: true, dependsOn: ['base'] },
    };
    return folderWith({ 'm/main.tf': LINKED, 'tempeh.yaml': JSON.stringify({ instances }) }, dir);
  };
  const dir = write('one');
  await world.cli(['up', '--yes'], { cwd: dir });
  const { stdout } = await world.cli(['up', '--yes', '--json'], { cwd: write('two', dir) });
  expect(JSON.parse(stdout).status).toBe('incomplete');
  const page = await openConsole(url, operator.token);
  await page.goto('/');
  await shows(page, 'To approve top');
  expect(await page.innerText('main')).not.toMatch('incomplete');
  await page.goto('/instances/base');
  expect(await refusalOf(page, 'Destroy')).toMatch('while these depend on it: top');

  await tempeh.instance('top').set({ protect: false });
  const down = await world.cli(['down', '--await-approval', '--detach', '--json'], { cwd: dir });
  await page.goto(`/runs/${JSON.parse(down.stdout).id}`);
  await button(page, 'Approve').click();
  await shows(page.getByRole('dialog'), /^Destroy 2 instances\?.*Approve and destroy$/);
});

import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { each } from '../../../dist/store/each.js';
import { openStore } from '../../../dist/store/open.js';
import { readRecord, writeRecord } from '../../../dist/store/records.js';
import { button, card, openConsole, shows } from '../../support/browser.js';
import { member, startTeam } from '../../support/team.js';

// What is loaded must not grow with the whole. How long it takes is the benchmark's to say.

const { world, url, viewer } = await startTeam();
const { tempeh } = world;
const module = fileURLToPath(new URL('../../../bench/modules/wide', import.meta.url));
const largest = (texts: string[]) => Math.max(...texts.map(({ length }) => length));

test('loads one page of a large fleet, with the counts of all that the reader may see', async () => {
  await tempeh.instance('original').apply({ module });
  const store = await openStore(readSettings(world.env));
  const record = await readRecord(store, 'original');
  const copy = (number: number) =>
    writeRecord(store, { ...record, name: `n${1000 + number}`, settings: { labels: { ring: String(number % 4) } } });
  await each([...Array(1000).keys()], copy);

  const page = await openConsole(url, viewer.token);
  await page.goto('/fleet');
  await shows(page, /Ready 1,001.*1–50 of 1,001/);
  await button(page, 'Next').click();
  await shows(page.getByRole('table'), /^Name Status Module Labels Changed n1050 /);
  await page.reload();
  await shows(page, '51–100 of 1,001');
  await page.getByRole('searchbox').fill('n1999');
  await shows(page, '1 of 1,001 instances');
  expect(largest(page.heard)).toBeLessThan(20_000);

  // The count of a large fleet is kept for a while. A row never is, since its instance may have left the scope.
  const ring = await member(world, url, { name: 'ring', role: 'viewer', labels: { ring: '0' } });
  const first = async () => (await ring.http('GET', '/fleet?limit=1')).json;
  expect(await first()).toMatchObject({ fleet: 250, labels: ['ring=0'], items: [{ name: 'n1000' }] });
  await tempeh.instance('n1000').set({ labels: { ring: 'secret' } });
  expect(JSON.stringify(await first())).not.toMatch(/n1000|secret/);
  await expect.poll(async () => (await first()).fleet, { timeout: 60_000 }).toBe(249);
});

test('loads one page of a plan of 3,000 resources', async () => {
  const { planId } = await tempeh.instance('wide').plan({ module, inputs: { resources: 3000 } });
  const page = await openConsole(url, viewer.token);
  await page.goto(`/instances/wide/plans/${planId}`);
  await shows(card(page, 'Changes'), /3,001 to create.*1–50 of 3,001/);
  await page.getByLabel('Filter by address').fill('[2999]');
  await shows(card(page, 'Changes'), '"value 2999"');
  expect(largest(page.heard)).toBeLessThan(20_000);
});

test('loads only the lines in view of a log of 100,000', async () => {
  const { operationId } = await tempeh.instance('long').apply({ module, inputs: { lines: 100_000 } });
  const page = await openConsole(url, viewer.token);
  await page.goto(`/instances/long/operations/${operationId}`);
  const lines = page.getByRole('region', { name: 'Lines of the log' });
  await shows(lines, ': 100000 ');
  await lines.evaluate((box) => box.scrollTo(0, box.scrollHeight / 2));
  await shows(lines, ': 50000 ');
  expect(await lines.locator('.line').count()).toBeLessThan(100);
  await page.getByLabel('Find lines').fill('77777');
  await shows(card(page, 'Log'), /: 77777 1 matching line$/);
  expect(page.heard.join('').length).toBeLessThan(200_000);
});

// How the console's screens bear a hundred times the size.
import { each } from '#dist/store/each.js';
import { launchChromium } from '../scripts/chromium.mjs';
import { startRig } from './rig.mjs';
import { original } from './scale.mjs';
import { kib, median, moduleDir, seconds } from './support.mjs';

/** @import { Browser } from 'playwright-core' */
/** @typedef {{ server: { url: string, token: string }, path: string, shows: string }} View */

/**
 * Loads a view in a new profile, so with nothing cached, until the selector `shows` is on the screen.
 * @param {Browser} browser @param {View} view
 */
async function load(browser, { server, path, shows }) {
  const context = await browser.newContext({ baseURL: server.url });
  await context.request.post('/api/v1/auth/cookie', { data: { token: server.token } });
  const page = await context.newPage();
  const took = await seconds(async () => {
    await page.goto(path, { waitUntil: 'commit' });
    // It looks at each frame, where a locator would wait ever longer between looks.
    await page.waitForFunction((one) => Reflect.get(globalThis, 'document').querySelector(one), shows, {
      timeout: 300_000,
    });
  });
  /** @type {number} */
  const bytes = await page.evaluate(`performance.getEntriesByType('resource')
    .filter(({ name }) => name.includes('/api/')).reduce((sum, { decodedBodySize }) => sum + decodedBodySize, 0)`);
  await context.close();
  return { took, bytes };
}

/** The two take turns. @param {Browser} browser @param {string} name @param {View[]} views @param {number} rounds */
async function rowOf(browser, name, views, rounds, goal = '') {
  const loads = views.map(() => /** @type {{ took: number, bytes: number }[]} */ ([]));
  for (let round = 0; round < rounds; round += 1)
    for (const [index, view] of views.entries()) loads[index]?.push(await load(browser, view));
  const [small = 0, large = 0] = loads.map((all) => median(all.map(({ took }) => took)));
  const data = loads.map((all) => kib(median(all.map(({ bytes }) => bytes)))).join(' and ');
  return [name, `${small.toFixed(2)} s`, `${large.toFixed(2)} s`, (large / small).toFixed(2), goal, data];
}

/** @param {number} instances */
async function fleetOf(instances) {
  const rig = await startRig();
  const clone = await original(rig);
  await each([...Array(instances - 1).keys()], (number) => clone(`n${number}`, 1, { ring: String(number % 5) }));
  return rig;
}

/** @param {{ rounds: number }} options */
export async function consoleScreens({ rounds }) {
  const [small, large] = [await fleetOf(100), await fleetOf(10_000)];
  const browser = await launchChromium();
  try {
    const fleet = { path: '/fleet', shows: 'tbody tr:nth-child(50)' };
    for (const rig of [small, large]) {
      const { took } = await load(browser, { ...fleet, server: await rig.serve() });
      console.error(`The first screen from a new server, on a store with no index yet: ${took.toFixed(2)} s`);
    }
    const server = await small.serve();
    const fleets = [server, await large.serve()].map((one) => ({ ...fleet, server: one }));
    const rows = [await rowOf(browser, 'The fleet: 100 and 10,000 instances', fleets, 3 * rounds, '2')];

    const module = moduleDir('wide');
    const plans = await each([30, 3000], async (resources) => {
      const { planId } = await small.tempeh.instance(`plan${resources}`).plan({ module, inputs: { resources } });
      return { server, path: `/instances/plan${resources}/plans/${planId}`, shows: '.change' };
    });
    const logs = await each([1000, 100_000], async (lines) => {
      const { operationId } = await small.tempeh.instance(`log${lines}`).apply({ module, inputs: { lines } });
      return { server, path: `/instances/log${lines}/operations/${operationId}`, shows: '.line[data-number]' };
    });
    rows.push(await rowOf(browser, 'A plan: 30 and 3,000 resources', plans, 3 * rounds));
    rows.push(await rowOf(browser, 'A log: 1,000 and 100,000 lines', logs, 3 * rounds));
    return {
      title: 'The console',
      header: ['First screen', 'Smaller', 'Larger', 'Ratio', 'Goal', 'Data loaded'],
      rows,
    };
  } finally {
    await Promise.all([browser.close(), small.stop(), large.stop()]);
  }
}

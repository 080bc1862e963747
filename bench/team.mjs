// What a team pays for the server and the sandbox, and how a server bears many readers.
import { join } from 'node:path';
import { Tempeh } from '#dist/index.js';
import { each } from '#dist/store/each.js';
import { memoryOf } from './chaos/processes.mjs';
import { CLI, run, scratch, startRig } from './rig.mjs';
import { original } from './scale.mjs';
import { median, moduleDir, seconds } from './support.mjs';

/** @import { Env, Rig } from './rig.mjs' */

const INSTANCES = 10_000;
const CLIENTS = 50;
const BURSTS = 10;

/** @param {string} name @param {number} ours @param {number} theirs @param {string} unit */
function rowOf(name, ours, theirs, unit, goal = '') {
  const figures = [ours, theirs].map((value) => `${value.toFixed(unit === 's' ? 2 : 0)} ${unit}`);
  return [name, ...figures, (ours / theirs).toFixed(2), goal];
}

/** @param {Rig} rig @param {number} rounds */
async function refreshes(rig, rounds) {
  const server = await rig.serve();
  await rig.startWorker({}, ['--sandbox', '--pool', 'sandboxed']);
  const spec = { module: moduleDir('small'), inputs: { file: './page' } };
  await rig.tempeh.instance('plain').apply(spec);
  await rig.tempeh.instance('sandboxed').apply({ ...spec, settings: { pool: 'sandboxed' } });

  /** @type {[string, Env][]} */
  const ways = [
    ['plain', rig.env],
    ['plain', server.env],
    ['sandboxed', rig.env],
  ];
  const times = ways.map(() => /** @type {number[]} */ ([]));
  for (let round = 0; round <= rounds; round += 1) {
    for (const [index, [name, env]] of ways.entries())
      times[index]?.push(await seconds(() => run(process.execPath, [CLI, 'refresh', name], env)));
  }
  // The first round warms up.
  const [direct = 0, served = 0, sandboxed = 0] = times.map((all) => median(all.slice(1)));
  return [
    rowOf('a small refresh through the server, against a direct one', served, direct, 's', '1.15'),
    rowOf('a small refresh in the sandbox, against one outside it', sandboxed, direct, 's'),
  ];
}

/** Any client that fails, or misses an instance, ends the benchmark. @param {Rig} rig */
async function crowd(rig) {
  const clone = await original(rig, { module: moduleDir('small'), inputs: { file: join(scratch(), 'page') } });
  await each([...Array(INSTANCES - 1).keys()], (number) => clone(`n${number}`, 1));
  const server = await rig.serve();
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => Tempeh.connect({ env: server.env })));
  /** @param {number} count */
  const burst = (count) =>
    Promise.all(
      clients.slice(0, count).map(async (client) => {
        const { length } = await client.list();
        if (length !== INSTANCES) throw new Error(`A client listed ${length} instances.`);
      }),
    );

  await burst(1);
  const [alone, together, peaks] = /** @type {[number[], number[], number[]]} */ ([[], [], []]);
  for (let round = 0; round < BURSTS; round += 1) {
    alone.push(await seconds(() => burst(1)));
    let peak = 0;
    const timer = setInterval(() => {
      peak = Math.max(peak, memoryOf([server.pid]));
    }, 200);
    together.push(await seconds(() => burst(CLIENTS)).finally(() => clearInterval(timer)));
    peaks.push(peak);
  }
  console.error(`The server's peak in each burst, MiB: ${peaks.map(Math.round).join(' ')}`);
  await Promise.all(clients.map((client) => client.close()));
  const [early, late] = [peaks.slice(0, BURSTS / 2), peaks.slice(BURSTS / 2)];
  return [
    rowOf(`${CLIENTS} clients list ${INSTANCES} at once, against one alone`, median(together), median(alone), 's'),
    rowOf("the server's peak in the later bursts, against the earlier", Math.max(...late), Math.max(...early), 'MiB'),
  ];
}

/** @param {{ rounds: number }} options */
export async function team({ rounds }) {
  const rows = [];
  for (const measure of [refreshes, crowd]) {
    const rig = await startRig();
    rows.push(...(await measure(rig, 3 * rounds).finally(() => rig.stop())));
  }
  return { title: 'A team', header: ['Work', 'It', 'Against', 'Ratio', 'Goal'], rows };
}

// Runs instances through apply, refresh and destroy on three workers and an S3 store, while workers are killed, the
// store drops out, the key is rotated and gc runs. It counts the outcome against the world, and exits 1 if it is wrong.
// Usage: npm run soak -- [--instances 100] [--kills 3] [--outage SECONDS] [--json]
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Tempeh } from '#dist/index.js';
import { messageOf } from '#dist/model/errors.js';
import { generateKey } from '#dist/store/keys.js';
import { startRelay } from './relay.mjs';
import { scratch, startRig } from './rig.mjs';
import { codeOf, formatTable, listen, moduleDir, seconds } from './support.mjs';

/** @import { Instance } from '#dist/index.js' */
/** @typedef {{ id: string, name: string }} Thing */
/** @typedef {(instance: Instance, watch: { signal: AbortSignal }) => Promise<unknown>} Work */

const LEASE_SECONDS = 10;
const OBJECTS_EACH = 2;
const CLIENTS = 12;
/** An instance that needs more tries or more time than this counts as stuck. */
const TRIES = 12;
const STUCK_MS = 600_000;

/** The world. It acts on a call, lets `onCall` strike, and only then answers, so faults land with a call in flight. */
async function startApi() {
  /** @type {{ objects: Map<string, Thing>, made: string[], onCall(method?: string): unknown }} */
  const api = { objects: new Map(), made: [], onCall() {} };
  const server = createServer(async (request, response) => {
    let object = api.objects.get(request.url?.split('/')[2] ?? '');
    if (request.method === 'POST') {
      object = { .../** @type {Thing} */ (await json(request)), id: randomUUID() };
      api.objects.set(object.id, object);
      api.made.push(object.name);
    } else if (request.method === 'DELETE' && object) api.objects.delete(object.id);
    await api.onCall(request.method);
    response.writeHead(object ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(object ?? {}));
  });
  // Closing an idle connection can cross with a call on it, which the provider does not retry.
  server.keepAliveTimeout = 0;
  return Object.assign(api, { url: await listen(server) });
}

/**
 * Every process that inherited this environment's home, however it was detached.
 * @param {import('./rig.mjs').Env} env
 */
function processesOf({ HOME }) {
  /** @param {string} pid */
  const inherits = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'latin1').includes(`HOME=${HOME}\0`);
    } catch {
      return false;
    }
  };
  return (existsSync('/proc') ? readdirSync('/proc') : []).filter((pid) => /^\d+$/.test(pid) && inherits(pid));
}

/**
 * Tries again only where Tempeh says to, and never lets it make again what is in doubt.
 * @param {Instance} instance @param {Work} work @param {{ retried: number, recovered: number }} tally
 */
async function persist(instance, work, tally) {
  for (let tries = 1, interrupted = false; ; tries += 1) {
    try {
      const watch = { signal: AbortSignal.timeout(STUCK_MS) };
      return await (interrupted ? instance.recover(watch) : work(instance, watch));
    } catch (error) {
      const code = codeOf(error);
      if ((code !== 'unavailable' && code !== 'interrupted') || tries === TRIES) throw error;
      interrupted ||= code === 'interrupted';
      tally[code === 'interrupted' ? 'recovered' : 'retried'] += 1;
      await sleep(2000);
    }
  }
}

async function startFleet() {
  const [oldKey, newKey] = [generateKey(), generateKey()];
  const env = { TEMPEH_KEY: oldKey, TEMPEH_LEASE_SECONDS: String(LEASE_SECONDS) };
  const rig = await startRig({ env, s3: true, worker: false, concurrency: 2 });
  // Only the operator and the final count go straight to the store.
  const relay = await startRelay(rig.env);
  const relayed = { TEMPEH_STORE_ENDPOINT: relay.url };
  /** @param {string} dir @param {number} tries @returns {Promise<import('./rig.mjs').Worker>} */
  const start = (dir, tries) =>
    rig
      .startWorker({ ...relayed, TEMPEH_WORK_DIR: dir })
      .catch((error) => (tries ? start(dir, tries - 1) : Promise.reject(error)));
  const hosts = [scratch(), scratch(), scratch()].map((dir) => ({ dir, worker: start(dir, 0) }));
  const workers = () => Promise.all(hosts.map(({ worker }) => worker));
  await workers();
  let kills = 0;
  return {
    rig,
    relay,
    workers,
    tempeh: await Tempeh.connect({ env: { ...rig.env, ...relayed } }),
    operator: await Tempeh.connect({ env: { ...rig.env, TEMPEH_KEY: `${newKey},${oldKey}` } }),
    withNewKeyOnly: () => Tempeh.connect({ env: { ...rig.env, TEMPEH_KEY: newKey } }),
    /** Returns once the next worker in turn is dead, while its successor starts on the same work directory. */
    async killWorker() {
      const host = hosts[kills++ % hosts.length];
      if (!host) return;
      await (await host.worker).kill();
      host.worker = start(host.dir, TRIES);
    },
    workdirs: () =>
      hosts
        .flatMap(({ dir }) => [join(dir, 'instances'), join(dir, 'runs')])
        .flatMap((dir) => (existsSync(dir) ? readdirSync(dir) : [])),
    async strays() {
      const own = (await workers()).map(({ pid }) => String(pid));
      return processesOf(rig.env).filter((pid) => !own.includes(pid));
    },
  };
}

/** @param {{ instances: number, kills: number, outage: number }} sizes */
async function soak({ instances, kills, outage }) {
  const [api, fleet] = await Promise.all([startApi(), startFleet()]);
  const { operator } = fleet;
  const names = Array.from({ length: instances }, (_, index) => `n${index}`);
  /** @type {string[][]} */
  const rows = [];
  /** @type {string[]} */
  const problems = [];
  /** @type {(what: string) => (error: unknown) => void} */
  const noteAs = (what) => (error) => problems.push(`${what}: ${messageOf(error)}`);
  /** @param {string} what @param {string[]} found */
  const expectNone = (what, found) => found.length > 0 && problems.push(`${what}: ${found.join(', ')}`);

  /**
   * @param {string} title
   * @param {string} method
   * @param {'ready' | 'destroyed'} status
   * @param {Work} work
   * @param {() => Promise<unknown>} [chore]
   */
  async function phase(title, method, status, work, chore) {
    const tally = { kills: 0, outages: 0, retried: 0, recovered: 0 };
    /** @type {Promise<unknown>[]} */
    const lasting = [];
    const kill = () => {
      tally.kills += 1;
      return fleet.killWorker();
    };
    const cut = () => {
      tally.outages += 1;
      lasting.push(fleet.relay.cut(outage * 1000));
    };
    /** @type {(() => unknown)[]} */
    const faults = Array.from({ length: kills }, () => kill);
    if (outage > 0) faults.splice(Math.ceil(kills / 2), 0, cut);
    if (chore) faults.unshift(() => void lasting.push(chore()));
    const gap = (instances * OBJECTS_EACH) / (faults.length + 1);
    let [calls, struck] = [0, 0];
    api.onCall = async (called) => {
      if (called === method) calls += 1;
      if (struck < faults.length && calls >= (struck + 1) * gap) await faults[struck++]?.();
    };
    const waiting = names.values();
    const client = async () => {
      for (const name of waiting) {
        await persist(fleet.tempeh.instance(name), work, tally).catch(noteAs(`${title} of ${name}`));
      }
    };
    const took = await seconds(() => Promise.all(Array.from({ length: CLIENTS }, client)));
    await Promise.all(lasting);
    await fleet.workers();
    const settled = (await operator.list({ status })).map(({ name }) => name);
    expectNone(
      `Not ${status} after ${title}`,
      names.filter((name) => !settled.includes(name)),
    );
    rows.push([title, took.toFixed(0), ...Object.values(tally), settled.length, api.objects.size].map(String));
  }

  async function compareWithWorld() {
    const outputs = await Promise.allSettled(names.map((name) => operator.instance(name).outputs()));
    const ids = outputs.flatMap((read) => (read.status === 'fulfilled' && read.value.ids?.value) || []);
    const known = new Set(ids.map(String));
    const lost = [...api.objects.values()].filter(({ id }) => !known.has(id)).map(({ name }) => name);
    const phantoms = [...known].filter((id) => !api.objects.has(id));
    expectNone('In the world and in no state', lost);
    expectNone('In a state and not in the world', phantoms);
  }

  /** @param {Instance} instance */
  const spec = ({ name }) => ({ module: moduleDir('soak'), inputs: { url: api.url, name } });
  const [rotate, gc] = [() => operator.rotateKey(), () => operator.gc({ retention: '5s' })];
  await phase('apply', 'POST', 'ready', (one, watch) => one.apply({ ...spec(one), ...watch }), rotate);
  await compareWithWorld();
  await phase('refresh', 'GET', 'ready', (one, watch) => one.refresh(watch));
  await compareWithWorld();
  await phase('destroy', 'DELETE', 'destroyed', (one, watch) => one.destroy(watch), gc);

  const twice = api.made.filter((name, index) => api.made.indexOf(name) !== index);
  expectNone('Made twice', twice);
  expectNone('Left in the world', [...api.objects.keys()]);
  const isTidy = async () => fleet.workdirs().length + (await fleet.strays()).length === 0;
  for (const deadline = Date.now() + 90_000; !(await isTidy()) && Date.now() < deadline; ) await sleep(250);
  expectNone('Workdirs left', fleet.workdirs());
  expectNone('Processes left', await fleet.strays());
  await operator.rotateKey({ retire: true });
  const reader = await fleet.withNewKeyOnly();
  for (const name of names)
    await reader
      .instance(name)
      .history()
      .catch(noteAs(`The history of ${name}`));
  await fleet.rig.kill();

  const header = ['Phase', 'Seconds', 'Kills', 'Outages', 'Retried', 'Recovered', 'Settled', 'Objects in the world'];
  return { title: `${instances} instances on three workers and S3`, header, rows, made: api.made.length, problems };
}

/** @param {number} fallback */
const number = (fallback) => /** @type {const} */ ({ type: 'string', default: String(fallback) });
const { values } = parseArgs({
  options: { instances: number(100), kills: number(3), outage: number(1.5 * LEASE_SECONDS), json: { type: 'boolean' } },
});
const sizes = { instances: Number(values.instances), kills: Number(values.kills), outage: Number(values.outage) };
if (!Object.values(sizes).every((size) => Number.isInteger(size) && size >= 0) || sizes.instances === 0) {
  console.error('Usage: npm run soak -- [--instances N] [--kills N] [--outage SECONDS] [--json]');
  process.exit(1);
}
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
const result = await soak(sizes);
const verdict = result.problems.join('\n') || `${result.made} objects were made. None was lost, made twice or left.`;
console.log(values.json ? JSON.stringify(result) : `${formatTable(result)}\n${verdict}`);
process.exit(result.problems.length > 0 ? 1 : 0);

// How costs grow at ten times the size. Stores are seeded by cloning one real instance, and all that is timed is real.
import { setTimeout as sleep } from 'node:timers/promises';
import { canonicalState, withSerial } from '#dist/formats/state/header.js';
import { readSettings } from '#dist/model/settings.js';
import { each } from '#dist/store/each.js';
import { openStore } from '#dist/store/open.js';
import { readRecord, writeRecord } from '#dist/store/records.js';
import { addVersion } from '#dist/store/versions.js';
import { cpuSecondsOf, memoryOf } from './chaos/processes.mjs';
import { startRelay } from './relay.mjs';
import { startRig } from './rig.mjs';
import { bytesUnder, median, moduleDir, seconds, sum } from './support.mjs';

/** @import { Rig } from './rig.mjs' */
/** @typedef {Record<string, number>} Figures */

const SETTLE_SECONDS = 15;
const IDLE_SECONDS = 30;
const CHECKED_ON_S3 = 40;
const SOME = { checked: 'yes' };
const module = moduleDir('blob');
/** @param {number} count */
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** @param {(round: number) => Promise<unknown>} work */
async function typical(work) {
  const times = [];
  for (let round = 0; round < 3; round += 1) times.push(await seconds(() => work(round)));
  return median(times);
}

/**
 * Applies one small instance, and returns a way to copy it under another name with any number of versions.
 * @param {Rig} rig
 */
async function original(rig) {
  const instance = rig.tempeh.instance('original');
  await instance.apply({ module, inputs: { resources: 1, hashes: 10 } });
  const store = await openStore(readSettings(rig.env));
  const [record, first] = [await readRecord(store, 'original'), await instance.state.pull()];
  if (!record?.head) throw new Error('The original has no state.');
  const { head: model } = record;
  /** @param {string} name @param {number} versions */
  return async (name, versions, labels = {}) => {
    /** @type {typeof model | undefined} */
    let head;
    for (const version of upTo(versions)) {
      const serial = model.state.serial + version - 1;
      const bytes = withSerial(first, serial);
      const ids = { blob: await store.putBlob(bytes), digest: store.digest(canonicalState(bytes)) };
      head = await addVersion(store, name, { ...model, version, state: { ...model.state, ...ids, serial } });
    }
    await writeRecord(store, { ...record, name, head, settings: { labels } });
  };
}

/** Has a real Schedule sweep the instances once, and returns the seconds that it took. @param {Rig} rig */
export async function sweep(rig, labels = {}) {
  const { schedules } = rig.tempeh;
  await schedules.set('all', { every: '3650d', spread: '0s', labels });
  await rig.temporal.schedule.getHandle('tempeh/all').trigger();
  for (; ; await sleep(1000)) {
    const lastSweep = (await schedules.list())[0]?.lastSweep;
    if (!lastSweep) continue;
    const [trouble] = [...lastSweep.failed, ...lastSweep.skipped];
    if (trouble) throw new Error(`${trouble.name}: ${trouble.reason}`);
    return (Date.parse(lastSweep.endedAt) - Date.parse(lastSweep.startedAt)) / 1000;
  }
}

/** @param {Rig} rig */
async function eventsIn({ temporal }) {
  const runs = [];
  for await (const { workflowId, runId } of temporal.workflow.list()) runs.push({ workflowId, runId });
  const lengths = await each(runs, ({ workflowId, runId }) =>
    temporal.workflow.getHandle(workflowId, runId).describe(),
  );
  return sum(lengths.map(({ historyLength }) => historyLength));
}

/** @param {Rig} rig @param {number} count */
async function manyInstances(rig, count) {
  const clone = await original(rig);
  await each(upTo(count - 1), (number) => clone(`n${number}`, 1));
  await rig.worker.kill();
  const worker = await rig.startWorker();
  const list = await typical(() => rig.tempeh.list());
  const [atStart, events] = [memoryOf([worker.pid]), await eventsIn(rig)];
  const swept = await sweep(rig);
  await sleep(SETTLE_SECONDS * 1000);
  const cpu = cpuSecondsOf(worker.pid);
  await sleep(IDLE_SECONDS * 1000);
  return {
    '`list`, s': list,
    'a scheduled sweep of all, s': swept,
    'worker after its start, MiB': atStart,
    'worker with every workflow open and idle, MiB': memoryOf([worker.pid]),
    'that idle worker, % of a core': (100 * (cpuSecondsOf(worker.pid) - cpu)) / IDLE_SECONDS,
    "Temporal's events for each check": ((await eventsIn(rig)) - events) / count,
    '`gc --dry-run`, s': await typical(() => rig.tempeh.gc({ dryRun: true })),
  };
}

/** @param {Rig} rig @param {number} count */
async function manyOnS3(rig, count) {
  const clone = await original(rig);
  await each(upTo(count - 1), (number) => clone(`n${number}`, 1, number <= CHECKED_ON_S3 ? SOME : {}));
  const list = await typical(() => rig.tempeh.list());
  await rig.worker.kill();
  const relay = await startRelay(rig.env);
  await rig.startWorker({ TEMPEH_STORE_ENDPOINT: relay.url });
  await sleep(SETTLE_SECONDS * 1000);
  const atStart = relay.requests();
  await sweep(rig, SOME);
  return {
    '`list`, s': list,
    "requests at a worker's start": atStart,
    // The sweep itself reads every record once.
    'requests for each check': (relay.requests() - atStart - count) / CHECKED_ON_S3,
  };
}

/** @param {Rig} rig @param {number} megabytes */
async function largeState(rig, megabytes) {
  const instance = rig.tempeh.instance('large');
  // Resources of one size at both sizes, so that they compress alike.
  await instance.apply({ module, inputs: { resources: 10 * megabytes, hashes: Math.round(1e5 / 176) } });
  const before = bytesUnder(`${rig.home}/store`);
  const apply = await seconds(() => instance.apply({ inputs: { mark: 'changed' } }));
  return {
    'state, MB': (await instance.state.pull()).length / 1e6,
    'apply of one change, s': apply,
    'added to the store by that, MB': (bytesUnder(`${rig.home}/store`) - before) / 1e6,
    'refresh, s': await seconds(() => instance.refresh()),
    '`state show`, s': await typical(() => instance.state.show()),
  };
}

/** @param {Rig} rig @param {number} count */
async function manyVersions(rig, count) {
  await (await original(rig))('old', count);
  const instance = rig.tempeh.instance('old');
  return {
    '`status`, s': await typical(() => instance.status()),
    'apply of one change, s': await typical((round) => instance.apply({ inputs: { mark: `round ${round}` } })),
    '`history`, s': await typical(() => instance.history()),
  };
}

/** @param {string} unit @param {number[]} sizes @param {(rig: Rig, size: number) => Promise<Figures>} measure */
async function rowsOf(unit, sizes, measure, s3 = false) {
  const results = [];
  for (const size of sizes) {
    const rig = await startRig({ s3 });
    results.push(await measure(rig, size).finally(() => rig.stop()));
    console.error(`Measured ${size} ${unit}: ${JSON.stringify(results.at(-1))}`);
  }
  const [smaller = {}, larger = {}] = results;
  return Object.entries(smaller).map(([name, small]) => {
    const large = larger[name] ?? Number.NaN;
    const figures = [small, large].map((value) => String(Number(value.toPrecision(3))));
    return [`${sizes.join(' and ')} ${unit}`, name, ...figures, small > 0 ? (large / small).toFixed(1) : ''];
  });
}

export async function scale({ instances = [100, 1000], megabytes = [1, 10], versions = [100, 1000] } = {}) {
  const rows = [
    ...(await rowsOf('instances', instances, manyInstances)),
    ...(await rowsOf('instances on S3', instances, manyOnS3, true)),
    ...(await rowsOf('MB of state', megabytes, largeState)),
    ...(await rowsOf('state versions', versions, manyVersions)),
  ];
  return { title: 'Ten times the size', header: ['Sizes', 'Measure', 'Smaller', 'Larger', 'Ratio'], rows };
}

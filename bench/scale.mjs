// How costs grow at ten times the size. Stores are seeded by cloning one real instance, and all that is timed is real.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { canonicalState, withSerial } from '#dist/formats/state/header.js';
import { readSettings } from '#dist/model/settings.js';
import { each } from '#dist/store/each.js';
import { openStore } from '#dist/store/open.js';
import { QuickFiles } from '#dist/store/quick-checks.js';
import { readRecord, writeRecord } from '#dist/store/records.js';
import { addVersion } from '#dist/store/versions.js';
import { memoryOf } from './chaos/processes.mjs';
import { startRelay } from './relay.mjs';
import { CLI, run, scratch, startRig } from './rig.mjs';
import { bytesUnder, median, moduleDir, seconds, sum } from './support.mjs';

/** @import { Rig } from './rig.mjs' */
/** @typedef {Record<string, number>} Figures */

const SETTLE_SECONDS = 5;
/** How many get a full check, or any on S3. */
const SAMPLE = 20;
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
 * @param {Rig} rig @param {import('#dist/index.js').ApplyOptions} spec
 */
export async function original(rig, spec = { module: moduleDir('small'), inputs: { file: join(scratch(), 'page') } }) {
  const instance = rig.tempeh.instance('original');
  await instance.apply(spec);
  await instance.check();
  const store = await openStore(readSettings(rig.env));
  const files = new QuickFiles(store, 'original');
  const [standing, recording] = [await files.standing(), await files.recording()];
  const [record, first] = [await readRecord(store, 'original'), await instance.state.pull()];
  if (!record?.head || !standing) throw new Error('The original has no state, or no recording.');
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
    const own = new QuickFiles(store, name);
    await Promise.all([
      writeRecord(store, { ...record, name, head, settings: { labels } }),
      own.saveStanding(standing),
      own.saveRecording(recording),
    ]);
  };
}

/** Has a real Schedule sweep the instances once, and returns its result. @param {Rig} rig */
export async function sweep(rig, labels = {}) {
  const { schedules } = rig.tempeh;
  const earlier = (await schedules.set('all', { every: '3650d', spread: '0s', labels })).lastSweep?.endedAt;
  await rig.temporal.schedule.getHandle('tempeh/all').trigger();
  for (; ; await sleep(1000)) {
    const lastSweep = (await schedules.list())[0]?.lastSweep;
    if (!lastSweep || lastSweep.endedAt === earlier) continue;
    const [trouble] = [...lastSweep.failed, ...lastSweep.skipped];
    if (trouble) throw new Error(`${trouble.name}: ${trouble.reason}`);
    return { ...lastSweep, seconds: (Date.parse(lastSweep.endedAt) - Date.parse(lastSweep.startedAt)) / 1000 };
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

/** @param {Rig} rig @param {Record<string, string>} labels */
async function sweepQuickly(rig, labels = {}) {
  const { checked, quick = [], seconds } = await sweep(rig, labels);
  if (quick.length !== checked.length) throw new Error(`Only ${quick.length} of ${checked.length} checks were quick.`);
  return seconds;
}

/** The most that a command has had in memory, in MiB. @param {Rig} rig @param {string[]} args */
async function peakOf(rig, ...args) {
  const report = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  const { stderr } = await run(process.execPath, ['--import', report, CLI, ...args], rig.env);
  return Number(stderr.split('\n').at(-1)) / 1024;
}

/** @param {Rig} rig @param {number} count */
async function manyInstances(rig, count) {
  const clone = await original(rig);
  await each(upTo(count - 1), (number) => clone(`n${number}`, 1, number <= SAMPLE ? SOME : {}));
  const figures = {
    'first `list`, which writes the index, s': await seconds(() => rig.cli('list')),
    '`list`, s': await typical(() => rig.cli('list')),
    '`search`, s': await typical(() => rig.cli('search', 'no-such-id')),
  };
  await rig.worker.kill();
  const worker = await rig.startWorker();
  const events = [await eventsIn(rig)];
  const swept = await sweepQuickly(rig);
  const memory = memoryOf([worker.pid]);
  events.push(await eventsIn(rig));
  // The first check of each starts its workflow.
  for (let round = 0; round < 2; round += 1) {
    await rig.tempeh.check({ labels: SOME, full: true });
    events.push(await eventsIn(rig));
  }
  const [before = 0, quick = 0, started = 0, full = 0] = events;
  let gcMemory = 0;
  const gc = await seconds(async () => {
    gcMemory = await peakOf(rig, 'gc', '--dry-run');
  });
  return {
    ...figures,
    'a scheduled sweep of all, s': swept,
    'the worker after it, MiB': memory,
    "Temporal's events for each quick check": (quick - before) / count,
    'for each full check': (full - started) / SAMPLE,
    '`gc --dry-run`, s': gc,
    'its memory, MiB': gcMemory,
  };
}

/** @param {Rig} rig @param {number} count */
async function manyOnS3(rig, count) {
  const clone = await original(rig);
  await each(upTo(count - 1), (number) => clone(`n${number}`, 1, number <= SAMPLE ? SOME : {}));
  await rig.worker.kill();
  const relay = await startRelay(rig.env);
  const through = { TEMPEH_STORE_ENDPOINT: relay.url };
  /** @param {() => Promise<unknown>} work */
  const requestsOf = async (work) => {
    const before = relay.requests();
    await work();
    return relay.requests() - before;
  };
  /** @param {string[]} args */
  const cli = (...args) => run(process.execPath, [CLI, ...args], { ...rig.env, ...through });
  const figures = {
    'requests of the first `list`': await requestsOf(() => cli('list')),
    'requests of `list`': await requestsOf(() => cli('list')),
    '`list`, s': await typical(() => rig.cli('list')),
    "requests at a worker's start": await requestsOf(() =>
      rig.startWorker(through).then(() => sleep(SETTLE_SECONDS * 1000)),
    ),
  };
  // The library goes straight to the store, so only the worker's requests count.
  /** @param {boolean} full */
  const perCheck = async (full) => (await requestsOf(() => rig.tempeh.check({ labels: SOME, full }))) / SAMPLE;
  return {
    ...figures,
    "a worker's requests for each quick check": await perCheck(false),
    'for each full check': await perCheck(true),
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
  await (await original(rig, { module, inputs: { resources: 1, hashes: 10 } }))('old', count);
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

export async function scale({ instances = [1000, 10_000], megabytes = [1, 10], versions = [100, 1000] } = {}) {
  const rows = [
    ...(await rowsOf('instances', instances, manyInstances)),
    ...(await rowsOf('instances on S3', instances, manyOnS3, true)),
    ...(await rowsOf('MB of state', megabytes, largeState)),
    ...(await rowsOf('state versions', versions, manyVersions)),
  ];
  return { title: 'Ten times the size', header: ['Sizes', 'Measure', 'Smaller', 'Larger', 'Ratio'], rows };
}

// How costs grow at ten times the size. Stores are seeded by cloning one real instance, and all that is timed is real.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { canonicalState, withSerial } from '../dist/formats/state/header.js';
import { readSettings } from '../dist/model/settings.js';
import { each } from '../dist/store/each.js';
import { openStore } from '../dist/store/open.js';
import { readRecord, writeRecord } from '../dist/store/records.js';
import { addVersion } from '../dist/store/versions.js';
import { bytesUnder, median, memoryOf, moduleDir, seconds, spawnWorker, startRig } from './support.mjs';

const IDLE_SECONDS = 5;
/** Each refresh runs the real engine, so this bounds the benchmark's own time. The fleet around them is whole. */
const MOST_REFRESHED = 400;
const module = moduleDir('blob');
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

async function typical(work) {
  const times = [];
  for (let round = 0; round < 3; round += 1) times.push(await seconds(() => work(round)));
  return median(times);
}

/** Linux counts in hundredths of a second. */
function cpuSecondsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** Applies one small instance, and returns a way to copy it under another name with any number of versions. */
async function original(rig) {
  const instance = rig.tempeh.instance('original');
  await instance.apply({ module, inputs: { resources: 1, hashes: 10 } });
  const store = await openStore(readSettings(rig.env));
  const [record, first] = [await readRecord(store, 'original'), await instance.state.pull()];
  return async (name, versions, labels = {}) => {
    let head;
    for (const version of upTo(versions)) {
      const serial = record.head.state.serial + version - 1;
      const bytes = withSerial(first, serial);
      const ids = { blob: await store.putBlob(bytes), digest: store.digest(canonicalState(bytes)) };
      head = await addVersion(store, name, {
        ...record.head,
        version,
        state: { ...record.head.state, ...ids, serial },
      });
    }
    await writeRecord(store, { ...record, name, head, settings: { labels } });
  };
}

async function manyInstances(rig, count, { mostRefreshed }) {
  const clone = await original(rig);
  const refreshed = Math.min(count, mostRefreshed);
  await each(upTo(count), (number) => clone(`n${number}`, 1, number <= refreshed ? { set: 'clones' } : {}));
  await rig.worker.kill();
  const worker = await spawnWorker(rig.env, ['--concurrency', '4']);
  try {
    const list = await typical(() => rig.tempeh.list());
    const before = memoryOf([worker.pid]);
    const sweep = await seconds(async () => {
      const failed = (await rig.tempeh.refresh({ labels: { set: 'clones' } })).find(({ error }) => error);
      if (failed) throw new Error(`${failed.name}: ${failed.error.message}`);
    });
    await each(upTo(count).slice(refreshed), (number) => rig.tempeh.instance(`n${number}`).set({ protect: true }));
    await sleep(2000);
    const cpu = cpuSecondsOf(worker.pid);
    await sleep(IDLE_SECONDS * 1000);
    return {
      '`list`, s': list,
      'instances refreshed by label': refreshed,
      'that sweep, s for each': sweep / refreshed,
      'worker after its start, MiB': before,
      'worker with every workflow open and idle, MiB': memoryOf([worker.pid]),
      'idle worker, % of a core': (100 * (cpuSecondsOf(worker.pid) - cpu)) / IDLE_SECONDS,
      '`gc --dry-run`, s': await typical(() => rig.tempeh.gc({ dryRun: true })),
    };
  } finally {
    await worker.kill();
  }
}

async function largeState(rig, megabytes) {
  const instance = rig.tempeh.instance('large');
  await instance.apply({ module, inputs: { resources: 20, hashes: Math.round((megabytes * 1e6) / 100 / 176) } });
  await instance.apply({ inputs: { resources: 100 } });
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

async function manyVersions(rig, count) {
  await (await original(rig))('old', count);
  const instance = rig.tempeh.instance('old');
  return {
    '`status`, s': await typical(() => instance.status()),
    'apply of one change, s': await typical((round) => instance.apply({ inputs: { mark: `round ${round}` } })),
    '`history`, s': await typical(() => instance.history()),
  };
}

export async function scale(options = {}) {
  const { instances = [100, 1000], megabytes = [1, 10], versions = [100, 1000] } = options;
  const { mostRefreshed = MOST_REFRESHED } = options;
  const rows = [];
  const figure = (value) => String(Number(value.toPrecision(3)));
  for (const [unit, sizes, measure] of [
    ['instances', instances, manyInstances],
    ['MB of state', megabytes, largeState],
    ['state versions', versions, manyVersions],
  ]) {
    if (sizes.length === 0) continue;
    const results = [];
    for (const size of sizes) {
      const rig = await startRig();
      results.push(await measure(rig, size, { mostRefreshed }).finally(() => rig.stop()));
    }
    const [small, large] = results;
    for (const name of Object.keys(small)) {
      const ratio = small[name] > 0 ? (large[name] / small[name]).toFixed(1) : '';
      rows.push([`${sizes.join(' and ')} ${unit}`, name, figure(small[name]), figure(large[name]), ratio]);
    }
  }
  return { title: 'Ten times the size', header: ['Sizes', 'Measure', 'Smaller', 'Larger', 'Ratio'], rows };
}

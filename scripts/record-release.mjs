// Records what later releases must cope with, in test/fixtures/releases/VERSION: histories of every workflow, and a
// small store with a throwaway key. Usage: node scripts/record-release.mjs, then record-faults.mjs. Build first.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { historiesOf, newFixture, recorderEnv, requireAnonymous } from './recording.mjs';

const saveHistories = newFixture('histories.json.gz');
const saveStore = newFixture('store.json.gz');
const saveExpected = newFixture('expected.json');
const { scratch, startRig } = await import('../bench/rig.mjs');
const { readSettings } = await import('#dist/model/settings.js');
const { openStore } = await import('#dist/store/open.js');
const { readEverything } = await import('./read-everything.mjs');
const { playScenario } = await import('./release-scenario.mjs');

const rig = await startRig({ env: await recorderEnv() });
const left = await playScenario(rig, scratch());
const runs = await historiesOf(rig.temporal);

const store = await openStore(readSettings(rig.env));
for (const { key } of await store.list('')) requireAnonymous(`The store's ${key}`, await store.get(key));
const files = readdirSync(store.location, { recursive: true, encoding: 'utf8' })
  .filter((path) => statSync(join(store.location, path)).isFile())
  .map((path) => [path, readFileSync(join(store.location, path), 'base64')]);
const at = new Date().toISOString();
const expected = { key: rig.env.TEMPEH_KEY, at, ...left, seen: await readEverything(rig.tempeh) };
requireAnonymous('What was read', expected);

saveHistories(gzipSync(JSON.stringify(runs)));
saveStore(gzipSync(JSON.stringify(Object.fromEntries(files))));
saveExpected(`${JSON.stringify(expected, null, 2)}\n`);
console.log(`Recorded ${runs.length} runs of ${[...new Set(runs.map(({ type }) => type))].sort().join(', ')}.`);
await rig.stop();
process.exit();

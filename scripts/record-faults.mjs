// Records the histories of the rarer paths, in test/fixtures/releases/VERSION. Usage: node scripts/record-faults.mjs.
// Build first.
import { gzipSync } from 'node:zlib';
import { historiesOf, newFixture, recorderEnv } from './recording.mjs';

const save = newFixture('fault-histories.json.gz');
const { playFaults } = await import('./fault-scenario.mjs');

const rigs = await playFaults(await recorderEnv());
const runs = (await Promise.all(rigs.map(({ temporal }) => historiesOf(temporal)))).flat();
save(gzipSync(JSON.stringify(runs)));
console.log(`Recorded ${runs.length} runs.`);
for (const rig of rigs) await rig.stop();
process.exit();

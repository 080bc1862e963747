// Prints the tables of docs/performance.md. Usage: npm run bench -- [--rounds N] [SUITE...]
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { aws } from './aws.mjs';
import { consoleScreens } from './console.mjs';
import { fleet } from './fleet.mjs';
import { heartbeats } from './heartbeats.mjs';
import { review } from './review.mjs';
import { safety } from './safety.mjs';
import { scale } from './scale.mjs';
import { small, start } from './small.mjs';
import { formatTable } from './support.mjs';
import { team } from './team.mjs';

/** @type {Record<string, (options: { rounds: number }) => Promise<import('./support.mjs').Table>>} */
const SUITES = {
  aws,
  small,
  start,
  safety,
  review,
  fleet: () => fleet(),
  scale: () => scale(),
  team,
  console: consoleScreens,
  heartbeats,
};

const { values, positionals } = parseArgs({
  options: { rounds: { type: 'string', default: '5' } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
if (!(rounds >= 1) || positionals.some((name) => !Object.hasOwn(SUITES, name))) {
  console.error(`Usage: npm run bench -- [--rounds N] [${Object.keys(SUITES).join('|')}]...`);
  process.exit(1);
}
process.on('SIGINT', () => process.exit(130));

console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}, ${rounds} rounds\n`);
for (const name of positionals.length > 0 ? positionals : Object.keys(SUITES)) {
  const suite = SUITES[name];
  if (suite) console.log(formatTable(await suite({ rounds })));
}
process.exit();

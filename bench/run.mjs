// Prints the tables of docs/performance.md. Usage: npm run bench -- [--rounds N] [SUITE...]
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { formatTable } from './support.mjs';

const SUITES = { aws: 'aws', small: 'small', start: 'small', safety: 'safety', fleet: 'fleet', scale: 'scale' };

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
  console.log(formatTable(await (await import(`./${SUITES[name]}.mjs`))[name]({ rounds })));
}
process.exit();

// What the journal costs: creating resources that take no time, against a plain tofu that saves only at the end.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { plainRoot } from './compare.mjs';
import { run, scratch, startRig } from './rig.mjs';
import { bytesUnder, kib, median, moduleDir, seconds } from './support.mjs';

/** @param {{ rounds: number, sizes?: number[] }} options */
export async function safety({ rounds, sizes = [20, 200, 400, 2000] }) {
  const rig = await startRig();
  const store = join(rig.home, 'store');
  await rig.tempeh.instance('warm').apply({ module: moduleDir('many'), inputs: { size: 1 } });
  const rows = [];
  for (const size of sizes) {
    console.error(`Measuring: creating ${size} resources`);
    const ours = [];
    const theirs = [];
    /** @type {string[]} */
    let sample = [];
    for (let round = 0; round < (size > 1000 ? 1 : Math.ceil(rounds / 2)); round += 1) {
      const name = `n${size}-${round}`;
      const plain = plainRoot(scratch(), 'many');
      await run('tofu', ['init'], rig.env, plain);
      const before = bytesUnder(store);
      ours.push(
        await seconds(() => rig.cli('apply', name, '--module', moduleDir('many'), '--var', `size=${size}`, '--yes')),
      );
      theirs.push(await seconds(() => run('tofu', ['apply', '-auto-approve', `-var=size=${size}`], rig.env, plain)));
      const plan = (await rig.tempeh.instance(name).logs()).find((event) => event.type === 'plan')?.plan;
      sample = [
        plan?.notes.some((note) => note.includes('every 20 seconds')) ? 'every 20 s' : 'every change',
        kib(bytesUnder(join(store, 'instances', name, 'journals'))),
        kib(bytesUnder(store) - before),
        kib(statSync(join(plain, 'state.json')).size),
      ];
    }
    const [a, b] = [median(ours), median(theirs)];
    rows.push([String(size), `${a.toFixed(2)} s`, `${b.toFixed(2)} s`, (a / b).toFixed(2), ...sample]);
  }
  await rig.stop();
  return {
    title: 'The cost of crash safety',
    header: ['Resources', 'Tempeh', 'tofu apply', 'Ratio', 'Saves', 'Journal', 'All stored', 'State file'],
    rows,
  };
}

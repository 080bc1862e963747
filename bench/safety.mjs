// What the journal costs: creating resources that take no time, against a plain tofu that saves only at the end.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { plainRoot } from './compare.mjs';
import { bytesUnder, median, moduleDir, run, scratch, seconds, startRig } from './support.mjs';

export async function safety({ rounds, sizes = [20, 200, 400, 2000] }) {
  const rig = await startRig();
  const store = join(rig.home, 'store');
  await rig.tempeh.instance('warm').apply({ module: moduleDir('many'), inputs: { size: 1 } });
  const rows = [];
  for (const size of sizes) {
    console.error(`Measuring: creating ${size} resources`);
    const [ours, theirs] = [[], []];
    let sample;
    for (let round = 0; round < (size > 1000 ? 1 : Math.ceil(rounds / 2)); round += 1) {
      const name = `n${size}-${round}`;
      const plain = plainRoot(scratch(), 'many');
      await run('tofu', ['init'], rig.env, plain);
      const before = bytesUnder(store);
      ours.push(
        await seconds(() => rig.cli('apply', name, '--module', moduleDir('many'), '--var', `size=${size}`, '--yes')),
      );
      theirs.push(await seconds(() => run('tofu', ['apply', '-auto-approve', `-var=size=${size}`], rig.env, plain)));
      const { plan } = (await rig.tempeh.instance(name).logs()).find(({ type }) => type === 'plan');
      sample = [
        plan.notes.some((note) => note.includes('every 20 seconds')) ? 'every 20 s' : 'every change',
        ...[
          bytesUnder(join(store, 'instances', name, 'journals')),
          bytesUnder(store) - before,
          statSync(join(plain, 'state.json')).size,
        ].map((bytes) => `${Math.round(bytes / 1024)} KiB`),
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

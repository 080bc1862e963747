// Small modules, where the engine has little to waste and Tempeh's own cost shows.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { checkAll, compare, HEADER, plainRoot, record, refreshAll, terragrunt } from './compare.mjs';
import { CLI, environment, run, scratch, startRig } from './rig.mjs';
import { median, moduleDir, seconds } from './support.mjs';

const CONCURRENCY = 2;
const FLEET = 100;

/** @param {{ rounds: number }} options */
export async function small({ rounds }) {
  const rig = await startRig({ concurrency: CONCURRENCY });
  const dir = scratch();
  const names = Array.from({ length: FLEET }, (_, index) => `n${index}`);
  const settings = { labels: { set: 'small' } };
  await Promise.all(
    names.map((name) =>
      rig.tempeh
        .instance(name)
        .apply({ module: moduleDir('small'), inputs: { file: join(dir, `${name}.ours`) }, settings }),
    ),
  );
  for (const name of names) {
    const variables = JSON.stringify({ file: join(dir, `${name}.theirs`) });
    plainRoot(join(dir, 'units', name), 'small', { 'terraform.tfvars.json': variables, 'terragrunt.hcl': '' });
  }
  // One at a time, since concurrent inits corrupt its shared provider cache.
  await terragrunt(join(dir, 'units'), rig.env, 1, 'apply');
  await run('tofu', ['init'], rig.env, join(dir, 'units', 'n0'));

  await record(rig, 'set=small');

  const few = Math.floor(rounds / 2) || 1;
  const theirs = () => refreshAll(join(dir, 'units'), rig.env, CONCURRENCY, 2 * FLEET);
  const drifting = names.slice(0, FLEET / 10);
  const rows = [
    await compare(rig, {
      name: `${FLEET} checked, against \`terragrunt run --all\``,
      goal: '0.2',
      rounds: few,
      ours: () => checkAll(rig, 'set=small', { quick: FLEET }),
      theirs,
    }),
    await compare(rig, {
      name: `${FLEET} refreshed, against the same`,
      rounds: few,
      ours: () => rig.cli('refresh', '--label', 'set=small'),
      theirs,
    }),
    await compare(rig, {
      name: 'one refreshed, against `tofu plan -refresh-only`',
      goal: '1.5',
      rounds: 3 * rounds,
      ours: () => rig.cli('refresh', 'n0'),
      theirs: () => run('tofu', ['plan', '-refresh-only'], rig.env, join(dir, 'units', 'n0')),
    }),
    await compare(rig, {
      name: `${FLEET} checked, a tenth drifted, against \`terragrunt run --all\``,
      rounds: few,
      async before() {
        for (const name of drifting)
          for (const side of ['ours', 'theirs']) rmSync(join(dir, `${name}.${side}`), { force: true });
      },
      ours: () => checkAll(rig, 'set=small', { quick: FLEET - drifting.length, drifted: drifting.length }),
      theirs,
    }),
  ];
  await rig.stop();
  return { title: 'A module of two resources (random, local)', header: HEADER, rows };
}

/** @param {{ rounds: number }} options */
export async function start({ rounds }) {
  /** @type {Map<string, number[]>} */
  const times = new Map();
  /** @param {string} name @param {() => Promise<unknown>} work */
  const time = async (name, work) => times.set(name, [...(times.get(name) ?? []), await seconds(work)]);
  for (let round = 0; round < rounds; round += 1) {
    const home = scratch();
    const env = environment({ TEMPEH_HOME: home, TEMPEH_IDLE_SECONDS: '3' });
    /** @param {string[]} args */
    const cli = (...args) => run(process.execPath, [CLI, ...args], env);
    await time('`node -e 0`', () => run(process.execPath, ['-e', '0'], env));
    await time('`tempeh --help`', () => cli('--help'));
    await time('first `apply` in a new home, starting the embedded server', () =>
      cli('apply', 'a', '--module', moduleDir('small'), '--var', `file=${home}/page`, '--yes'),
    );
    await time('`refresh`, with the embedded server up', () => cli('refresh', 'a'));
    await time('`tempeh status`', () => cli('status', 'a'));
  }
  const bare = median(times.get('`node -e 0`') ?? []);
  const rows = [...times].map(([name, all]) => [name, `${median(all).toFixed(2)} s`, (median(all) / bare).toFixed(1)]);
  return { title: 'Starting', header: ['Command', 'Time', 'Ratio to bare Node'], rows };
}

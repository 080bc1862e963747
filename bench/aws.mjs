// Fifteen AWS resources on moto, against plain tofu and Terragrunt.
import { spawn } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tryPort } from '#dist/worker/embedded/ports.js';
import { checkAll, compare, HEADER, plainRoot, record, refreshAll, terragrunt } from './compare.mjs';
import { environment, run, scratch, startRig } from './rig.mjs';
import { bytesUnder, kib, moduleDir, seconds, until } from './support.mjs';

const CONCURRENCY = 2;
const FLEET = 10;
const CHECKED = 20;
const PROVIDER = {
  region: 'us-east-1',
  access_key: 'mock-access',
  secret_key: 'mock-secret',
  skip_credentials_validation: true,
  skip_metadata_api_check: true,
  skip_requesting_account_id: true,
};

async function startMoto() {
  const port = await tryPort(0);
  const child = spawn('moto_server', ['-H', '127.0.0.1', '-p', String(port)], { env: environment(), stdio: 'ignore' });
  process.on('exit', () => child.kill());
  const url = `http://127.0.0.1:${port}`;
  await until('moto answers', () => fetch(`${url}/moto-api/data.json`).catch(() => false));
  return { url, stop: () => child.kill() };
}

/** @param {{ rounds: number }} options */
export async function aws({ rounds }) {
  const moto = await startMoto();
  const rig = await startRig({ env: { AWS_ENDPOINT_URL: moto.url }, concurrency: CONCURRENCY });
  const { env, cli } = rig;
  const dir = scratch();
  const providers = join(dir, 'providers.json');
  writeFileSync(providers, JSON.stringify({ aws: PROVIDER }));
  const files = { 'provider.tf.json': JSON.stringify({ provider: { aws: PROVIDER } }), 'terragrunt.hcl': '' };
  /** @param {string} cwd @param {string[]} args */
  const tofu = (cwd, ...args) => run('tofu', args, env, cwd);
  const spec = ['--module', moduleDir('aws'), '--provider-file', providers];
  /** @param {string} name */
  const create = (name) => cli('apply', name, ...spec, '--label', 'set=aws', '--yes');
  /** @param {string} name */
  const createPlain = async (name) => {
    const cwd = plainRoot(join(dir, 'units', name), 'aws', files);
    await tofu(cwd, 'init');
    await tofu(cwd, 'apply', '-auto-approve');
  };

  /** @param {Record<string, string>} call */
  const ec2 = (call) =>
    fetch(moto.url, {
      method: 'POST',
      headers: { authorization: 'AWS4-HMAC-SHA256 Credential=mock/20260101/us-east-1/ec2/aws4_request' },
      body: new URLSearchParams({ ...call, Version: '2016-11-15' }),
    });

  // moto loads its EC2 data on the first call, which neither side should pay for.
  await ec2({ Action: 'DescribeVpcs' });
  const [cold, coldPeer] = [await seconds(() => create('n0')), await seconds(() => createPlain('n0'))];
  const plain = join(dir, 'units', 'n0');
  const rows = [
    await compare(rig, {
      name: 'refresh, against `tofu plan -refresh-only`',
      goal: '0.25',
      rounds,
      ours: () => cli('refresh', 'n0'),
      theirs: () => tofu(plain, 'plan', '-refresh-only'),
    }),
    await compare(rig, {
      name: 'apply of one change, against `tofu apply`',
      goal: '0.4',
      rounds,
      ours: (n) => cli('apply', 'n0', ...spec, '--var', `release=${n}`, '--yes'),
      theirs: (n) => tofu(plain, 'apply', '-auto-approve', `-var=release=${n}`),
    }),
    await compare(rig, {
      name: 'new instance, against `tofu init` and `apply`',
      goal: '0.6',
      rounds,
      ours: (n) => create(`n${n}`),
      theirs: (n) => createPlain(`n${n}`),
    }),
  ];

  // Terragrunt only reads, so its further units can be copies of the first.
  for (let n = rounds + 2; n < FLEET; n += 1) {
    await create(`n${n}`);
    const unit = plainRoot(join(dir, 'units', `n${n}`), 'aws', files);
    for (const file of ['state.json', '.terraform.lock.hcl']) cpSync(join(dir, 'units', 'n1', file), join(unit, file));
  }
  const peer = bytesUnder(join(dir, 'units', 'n1'));
  await terragrunt(join(dir, 'units'), env, 1, 'init');
  const count = Math.max(FLEET, rounds + 2);
  const stored = bytesUnder(join(rig.home, 'store')) / count;
  rows.push(
    await compare(rig, {
      name: `${count} refreshed, against \`terragrunt run --all\``,
      goal: '0.4',
      rounds: Math.floor(rounds / 2) || 1,
      ours: () => cli('refresh', '--label', 'set=aws'),
      theirs: () => refreshAll(join(dir, 'units'), env, CONCURRENCY, 15 * count),
    }),
    [
      'first instance, on a cold cache',
      `${cold.toFixed(2)} s`,
      `${coldPeer.toFixed(2)} s`,
      (cold / coldPeer).toFixed(2),
    ],
    ['disk per instance, providers apart', kib(stored), kib(peer), (stored / peer).toFixed(2)],
  );

  const tenants = Array.from({ length: CHECKED }, (_, n) => rig.tempeh.instance(`n${n}`));
  await Promise.all(tenants.slice(count).map(({ name }) => create(name)));
  /** @param {string} what @param {{ goal?: string, drifted?: number, before?: (round: number) => Promise<unknown> }} how */
  const checking = async (what, { drifted = 0, ...how }) => {
    await record(rig, 'set=aws');
    return compare(rig, {
      ...how,
      name: `${CHECKED} checked${what}, each against \`tofu plan -refresh-only\``,
      rounds,
      per: CHECKED,
      ours: () => checkAll(rig, 'set=aws', { quick: CHECKED - drifted, drifted }),
      theirs: () => tofu(plain, 'plan', '-refresh-only'),
    });
  };
  const drifting = tenants.slice(0, CHECKED / 10);
  /** @param {number} round */
  const retag = async (round) => {
    for (const tenant of drifting) {
      const tag = { 'Tag.1.Key': 'Drift', 'Tag.1.Value': String(round) };
      await ec2({ Action: 'CreateTags', 'ResourceId.1': String(await tenant.output('vpc_id')), ...tag });
    }
  };
  rows.push(
    await checking('', { goal: '0.05' }),
    await checking(', a tenth drifted', { drifted: drifting.length, before: retag }),
  );
  await Promise.all(
    tenants.map((one) => one.apply({ providers: { aws: { ...PROVIDER, access_key: `mock-${one.name}` } } })),
  );
  rows.push(await checking(', own credentials', {}));
  await rig.stop();
  moto.stop();
  return { title: 'AWS provider, 15 resources on moto', header: HEADER, rows };
}

// The Temporal, store and workers of every benchmark, chaos run, soak run and recording, from .tools/ and dist/.
import { spawn } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { execa } from 'execa';
import { Tempeh } from '#dist/index.js';
import { generateKey } from '#dist/store/keys.js';
import { startTemporal } from '#dist/worker/embedded/server.js';
import { freeze, signalAll } from './chaos/processes.mjs';
import { ROOT } from './support.mjs';

/** @typedef {Record<string, string>} Env */
/** @typedef {Awaited<ReturnType<typeof startRig>>} Rig */
/** @typedef {ReturnType<typeof spawnDaemon>} Worker */

export const CLI = join(ROOT, 'dist/cli/main.js');
const BIN = join(ROOT, '.tools/env/bin');

/** @type {string[]} */
const made = [];
/** @type {import('node:child_process').ChildProcess[]} */
const spawned = [];
process.on('exit', () => {
  for (const child of spawned) child.kill('SIGKILL');
  for (const dir of made) rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
});

/** A new folder, removed when this process exits. */
export function scratch(parent = tmpdir()) {
  const dir = mkdtempSync(join(realpathSync(parent), 'tb-'));
  made.push(dir);
  return dir;
}

/** A whole environment that stays on loopback. @param {Env} more */
export function environment(more = {}) {
  return {
    PATH: [BIN, process.env.PATH].join(delimiter),
    HOME: scratch(),
    TF_CLI_CONFIG_FILE: join(ROOT, '.tools/cli.tfrc'),
    CHECKPOINT_DISABLE: '1',
    AWS_EC2_METADATA_DISABLED: 'true',
    ...more,
  };
}

/** @param {string} program @param {string[]} args @param {Env} env @param {string} [cwd] */
export const run = (program, args, env, cwd) => execa(program, args, { env, extendEnv: false, cwd, input: '' });

/** A worker or a server. @param {Env} env @param {string[]} args */
function spawnDaemon(env, args) {
  const child = spawn(process.execPath, [CLI, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const { pid } = child;
  if (pid === undefined) throw new Error(`The ${args[0]} could not be started.`);
  spawned.push(child);
  const exited = new Promise((resolve) => child.once('exit', resolve));
  let log = '';
  return {
    pid,
    /** @type {Promise<string>} Its log, once it has started. */
    started: new Promise((resolve, reject) => {
      child.stderr.on('data', (chunk) => {
        log = (log + chunk).slice(-100_000);
        if (/(Worker|Server) started.*\n/.test(log)) resolve(log);
      });
      child.once('close', () => reject(new Error(`\`tempeh ${args[0]}\` exited: ${log}`)));
    }),
    /** Its supervisors live on. @param {NodeJS.Signals} signal */
    async kill(signal = 'SIGKILL') {
      child.kill(signal);
      await exited;
    },
    /** Kills it at one stroke with all below it, and with `others` of its host. @param {number[]} others */
    async killHost(others = []) {
      const alive = child.exitCode === null && child.signalCode === null;
      signalAll(freeze(alive ? [pid, ...others] : others), 'SIGKILL');
      await exited;
    },
  };
}

async function startS3() {
  const { startSeaweed } = await import('./seaweed.mjs');
  const { bucket, endpoint, env, stop } = await startSeaweed(join(BIN, 'weed'), scratch(), environment());
  const settings = {
    TEMPEH_STORE: `s3://${bucket}/store`,
    TEMPEH_STORE_ENDPOINT: endpoint,
    TEMPEH_STORE_ACCESS_KEY_ID: env.AWS_ACCESS_KEY_ID,
    TEMPEH_STORE_SECRET_ACCESS_KEY: env.AWS_SECRET_ACCESS_KEY,
    TEMPEH_KEY: generateKey(),
  };
  return { settings, stop };
}

/**
 * A Temporal on SQLite, a store in `home` or on S3, and a warm worker unless `worker` is false.
 * @param {{ env?: Env, home?: string, s3?: boolean, worker?: boolean, concurrency?: number,
 *   onNotice?: (text: string) => void }} options
 */
export async function startRig(options = {}) {
  const { env: more, home = scratch(), s3 = false, worker = true, concurrency = 4, onNotice } = options;
  const store = s3 ? await startS3() : undefined;
  const serverOptions = { binary: join(BIN, 'temporal'), dbFile: join(home, 'temporal.db') };
  let server = await startTemporal(serverOptions);
  /** @type {Env} */
  const env = environment({ TEMPEH_HOME: home, TEMPORAL_ADDRESS: server.address, ...store?.settings, ...more });
  /** @type {Worker[]} */
  const workers = [];
  /** @type {Worker[]} */
  const servers = [];
  let killed = false;

  const rig = {
    home,
    workDir: join(home, 'work'),
    env,
    tempeh: await Tempeh.connect({ env, onNotice }),
    temporal: new Client({ connection: Connection.lazy({ address: server.address }) }),
    /** @param {string[]} args */
    cli: (...args) => run(process.execPath, [CLI, ...args], env),
    serverPid: () => server.pid,
    /** The one that was started last. */
    get worker() {
      const last = workers.at(-1);
      if (!last) throw new Error('This rig has no worker.');
      return last;
    },
    /** Starts `tempeh worker`, and waits until it polls. @param {Env} [own] @param {string[]} flags */
    async startWorker(own, flags = []) {
      if (killed) throw new Error('This rig has been stopped.');
      const one = spawnDaemon({ ...env, ...own }, ['worker', '--concurrency', String(concurrency), ...flags]);
      workers.push(one);
      await one.started;
      return one;
    },
    /** Starts `tempeh serve`. Its `env` is that of an operator who has only a token. */
    async serve() {
      const one = spawnDaemon(env, ['serve', '--listen', '127.0.0.1:0']);
      servers.push(one);
      const url = /"url":"([^"]+)"/.exec(await one.started)?.[1] ?? '';
      const { token } = await rig.tempeh.tokens.create(`bench-${servers.length}`, { role: 'operator' });
      return { pid: one.pid, url, token, env: environment({ TEMPEH_URL: url, TEMPEH_TOKEN: token }) };
    },
    /** @param {() => Promise<unknown>} whileDown */
    async restartTemporal(whileDown) {
      signalAll([server.pid], 'SIGKILL');
      await server.exited;
      await whileDown();
      server = await startTemporal({ ...serverOptions, port: server.port });
    },
    /** Ends its processes, and leaves its clients open: closing one under a call that is still running would throw. */
    async kill() {
      killed = true;
      await Promise.all([...workers, ...servers].map((one) => one.killHost()));
      await Promise.all([server.stop(), store?.stop()]);
    },
    async stop() {
      await Promise.all([rig.tempeh.close(), rig.temporal.connection.close()]);
      await rig.kill();
    },
  };
  if (worker) await rig.startWorker();
  return rig;
}

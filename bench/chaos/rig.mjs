// A Temporal server and a worker as processes, each of which can be killed and started again.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Tempeh } from '../../dist/index.js';
import { startTemporal } from '../../dist/worker/embedded/server.js';
import { freeze, signalAll } from './processes.mjs';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export async function startRig({ home, bin, env: base, leaseSeconds }) {
  mkdirSync(home, { recursive: true });
  const options = { binary: join(bin, 'temporal'), dbFile: join(home, 'temporal.db') };
  let server = await startTemporal(options);
  const env = { ...base, TEMPEH_HOME: home, TEMPORAL_ADDRESS: server.address, TEMPEH_LEASE_SECONDS: `${leaseSeconds}` };
  const workDir = join(home, 'work');
  const tempeh = await Tempeh.connect({ env, onNotice: () => undefined });
  const cli = (...args) => spawn(process.execPath, [CLI, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });

  let worker;
  let stopped = false;
  async function startWorker() {
    if (stopped) return;
    worker = cli('worker');
    const lines = [];
    await new Promise((resolve, reject) => {
      createInterface(worker.stderr).on('line', (line) => (/Worker started/.test(line) ? resolve() : lines.push(line)));
      worker.once('close', () => reject(new Error(`The worker did not start: ${lines.join('\n')}`)));
    });
  }
  async function killHost(supervisor) {
    const gone = worker.exitCode ?? worker.signalCode ?? once(worker, 'exit');
    signalAll(freeze([worker.pid, ...(supervisor ? [supervisor] : [])]), 'SIGKILL');
    await gone;
  }
  await startWorker();

  return {
    tempeh,
    home,
    workDir,
    cli,
    workerPid: () => worker.pid,
    async restartWorker(whileDown) {
      worker.kill('SIGKILL');
      await once(worker, 'exit');
      await whileDown();
      await startWorker();
    },
    async restartTemporal(whileDown) {
      signalAll([server.pid], 'SIGKILL');
      await server.exited;
      await whileDown();
      server = await startTemporal({ ...options, port: server.port });
    },
    /** The worker, all below it and its disk go at once. Only the store and Temporal are left. */
    async replaceHost(supervisor, whileDown) {
      await killHost(supervisor);
      await whileDown();
      rmSync(workDir, { recursive: true, force: true, maxRetries: 10 });
      await startWorker();
    },
    /** The client is left to the exit: closing it under a trial that was dropped would throw. */
    async stop() {
      stopped = true;
      await killHost();
      await server.stop();
    },
  };
}

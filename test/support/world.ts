import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { execa } from 'execa';
import { afterAll, inject } from 'vitest';
import { Tempeh } from '../../dist/index.js';
import { startTemporal, type TemporalServer } from '../../dist/worker/embedded/server.js';
import { NODE_FLAGS } from './node-flags.js';
import { scratch, tools } from './tools.js';

// End-to-end tests run the built product, since workers and supervisors are processes of their own.

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const cleanups: (() => unknown)[] = [];
afterAll(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

/** Waits until `look` gives something truthy, and returns that. */
export async function until<T>(what: string, look: () => T | Promise<T>, ms = 120_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(50)) {
    const seen = await look();
    if (seen) return seen;
  }
  throw new Error(`Gave up waiting until ${what}.`);
}

/** Writes files into a folder, by default a new one, and returns its path. */
export function folderWith(files: Record<string, string | Uint8Array>, dir = scratch()): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** A copy of a module in test/fixtures, which the test may change or remove. */
export function fixture(name: string): string {
  const dir = join(scratch(), 'module');
  cpSync(fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url)), dir, { recursive: true });
  return dir;
}

/** Every byte of every file under a folder. */
export function bytesUnder(dir: string): string {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')).join('\n');
}

export function runCli(args: string[], env: NodeJS.ProcessEnv, options: { input?: string; cwd?: string } = {}) {
  return execa(process.execPath, [...NODE_FLAGS, CLI, ...args], {
    env,
    extendEnv: false,
    reject: false,
    all: true,
    input: '',
    ...options,
  });
}

/** Starts a command that stays, and waits until its log has `ready`. */
export async function spawnDaemon(args: string[], env: NodeJS.ProcessEnv, ready: string) {
  const child = spawn(process.execPath, [...NODE_FLAGS, CLI, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.on('data', (chunk) => {
    log += chunk;
  });
  const exited = new Promise<number | null>((resolve) => child.once('close', resolve));
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal);
    return exited;
  };
  cleanups.push(() => kill());
  await until(`\`tempeh ${args[0]}\` has started`, () => {
    if (child.exitCode !== null) throw new Error(`\`tempeh ${args[0]}\` exited: ${log}`);
    return log.includes(ready);
  });
  return { pid: child.pid as number, log: () => log, exited, kill };
}

/** Starts `tempeh worker` as a process, and waits until it polls. */
export function spawnWorker(env: NodeJS.ProcessEnv, args: string[] = []) {
  return spawnDaemon(['worker', ...args], env, 'Worker started');
}

interface WorldOptions {
  env?: NodeJS.ProcessEnv;
  worker?: false;
  /** Starts a Temporal server for this world alone, which the test may stop. Its namespace is `default`. */
  ownServer?: true | { dbFile?: string; partitions?: number };
}

type Place = { server: TemporalServer; namespace: string };

async function onOwnServer(options: NonNullable<WorldOptions['ownServer']>): Promise<Place> {
  const server = await startTemporal({ binary: tools.temporal, ...(options === true ? {} : options) });
  cleanups.push(() => server.stop());
  return { server, namespace: 'default' };
}

async function onSharedServer(): Promise<Place> {
  const [address, namespace] = [inject('sharedTemporal'), `world-${randomUUID()}`];
  const connection = Connection.lazy({ address });
  await connection.workflowService
    .registerNamespace({ namespace, workflowExecutionRetentionPeriod: { seconds: 86_400 } })
    .finally(() => connection.close());
  const refuse = () => {
    throw new Error('Other test files use this Temporal server. Start the world with `ownServer: true`.');
  };
  return { server: Object.defineProperty({ address, stop: refuse }, 'pid', { get: refuse }), namespace };
}

/** A new home that spares its worker from asking each engine for its version and probing it again. */
function newHome(): string {
  const home = scratch();
  const cache = join(home, 'work', 'cache');
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  symlinkSync(inject('sharedEngineFacts'), join(cache, 'engines'));
  return home;
}

/** A Temporal namespace, a home and a worker of their own, ended with the test file. Share one among a file's tests. */
export async function startWorld(options: WorldOptions = {}) {
  const home = newHome();
  const { server, namespace } = await (options.ownServer ? onOwnServer(options.ownServer) : onSharedServer());
  const env: NodeJS.ProcessEnv = {
    ...tools.env,
    TEMPEH_HOME: home,
    TEMPORAL_ADDRESS: server.address,
    TEMPORAL_NAMESPACE: namespace,
    ...options.env,
  };
  const tempeh = await Tempeh.connect({ env });
  const temporal = new Client({ connection: Connection.lazy({ address: server.address }), namespace });
  cleanups.push(() => Promise.all([tempeh.close(), temporal.connection.close()]));
  const startWorker = (more: NodeJS.ProcessEnv = {}, args: string[] = []) => spawnWorker({ ...env, ...more }, args);

  return {
    home,
    env,
    server,
    namespace,
    tempeh,
    temporal,
    worker: options.worker === false ? undefined : await startWorker(),
    startWorker,
    cli: (args: string[], more: { env?: NodeJS.ProcessEnv; input?: string; cwd?: string } = {}) => {
      const { env: extra, ...rest } = more;
      return runCli(args, { ...env, ...extra }, rest);
    },
    /** The events of every run of a workflow, oldest first. */
    async events(workflowId: string) {
      const events = [];
      for (let runId: string | undefined; ; ) {
        const run = (await temporal.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
        events.unshift(...run);
        runId = run[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId || undefined;
        if (!runId) return events;
      }
    },
  };
}

export type World = Awaited<ReturnType<typeof startWorld>>;

/** Events as text, with every payload decoded. */
export function textOf(value: unknown): string {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === 'object' && value !== null ? Object.values(value).map(textOf).join('\n') : String(value);
}

export function activitiesIn(events: Awaited<ReturnType<World['events']>>): string[] {
  return events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType?.name ?? []);
}

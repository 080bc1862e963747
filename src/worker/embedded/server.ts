import { execFile, spawn } from 'node:child_process';
import { promisify } from 'node:util';
import { invalid, TempehError } from '../../model/errors.js';
import { LOOPBACK, tryPort } from './ports.js';

export interface TemporalOptions {
  binary: string;
  /** Without one, everything is kept in memory. */
  dbFile?: string;
  /** Any free port if it is left out. */
  port?: number;
  /** Used if `port` is left out and this one is free. */
  preferredPort?: number;
  /** No UI if it is left out. 0 picks any free port. */
  uiPort?: number;
  /** Of each task queue. One by default, since task priority is exact only within a partition. */
  partitions?: number;
}

export interface TemporalServer {
  address: string;
  port: number;
  uiUrl?: string;
  pid: number;
  /** Settles when the process has ended, for whatever reason, with its last output. */
  exited: Promise<string>;
  stop(): Promise<void>;
}

const dynamicConfig = ({ partitions = 1 }: TemporalOptions) => ({
  // At the default rate each activity waits about 100 ms to be dispatched.
  'history.transferProcessorMaxPollRPS': 2000,
  'matching.numTaskqueueReadPartitions': partitions,
  'matching.numTaskqueueWritePartitions': partitions,
  // It would report to Temporal's makers.
  'frontend.enableServerVersionCheck': false,
});

/**
 * Becomes the server, and leaves beside it a shell that reads our pipe. The kernel closes the pipe however this
 * process ends, `kill -9` too, and the shell then kills the process group that holds just the two of them.
 */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

/** A start takes about a second. This allows for a machine that is very busy. */
const START_MS = 90_000;
/** A stop takes about a second, unless a long poll holds it. SQLite's log makes a kill safe. */
const STOP_MS = 1_500;
/** The server picks several ports and binds them a moment later, so another process can get in between. */
const START_ATTEMPTS = 3;
const OUTPUT_CHARACTERS = 2_000;

/** Runs `temporal server start-dev` on loopback, until `stop` or the end of this process. */
export async function startTemporal(options: TemporalOptions): Promise<TemporalServer> {
  if (options.port && options.port === options.uiPort) {
    throw invalid(`Temporal and its UI cannot share port ${options.port}. Choose another with --port or --ui-port.`);
  }
  for (let attempt = 1; ; attempt++) {
    const preferred = options.port || !options.preferredPort ? undefined : await tryPort(options.preferredPort);
    const port = preferred ?? (await freePort(options.port ?? 0, '--port'));
    const uiPort = options.uiPort === undefined ? undefined : await freePort(options.uiPort, '--ui-port');
    const result = await launch(options, port, uiPort);
    if (typeof result !== 'string') return result;
    if (attempt < START_ATTEMPTS && /address already in use|can't set .*port/i.test(result)) continue;
    const reset = options.dbFile
      ? ` If its database is at fault, delete ${options.dbFile}*: the store holds every instance.`
      : '';
    throw new TempehError(
      'unavailable',
      `Temporal did not start: ${result || 'it gave no reason'}\nCheck that ${options.binary} is a recent Temporal CLI.${reset}`,
    );
  }
}

async function freePort(port: number, flag: string): Promise<number> {
  if (!Number.isInteger(port) || port < 0 || port > 65_535) throw invalid(`${flag} must be a port from 1 to 65535.`);
  const bound = await tryPort(port);
  if (bound !== undefined) return bound;
  throw new TempehError(
    'unavailable',
    `Port ${port} on ${LOOPBACK} is in use or not allowed. Stop what listens there, or choose another with ${flag}.`,
  );
}

/** The running server, or the output of one that failed. */
async function launch(options: TemporalOptions, port: number, uiPort?: number): Promise<TemporalServer | string> {
  const args = [
    ...['server', 'start-dev', '--ip', LOOPBACK, '--port', String(port), '--log-level', 'error'],
    ...(uiPort === undefined ? ['--headless'] : ['--ui-port', String(uiPort), ...(await quietUi(options.binary))]),
    ...(options.dbFile ? ['--db-filename', options.dbFile, '--sqlite-pragma', 'journal_mode=WAL'] : []),
    ...Object.entries(dynamicConfig(options)).flatMap(([name, value]) => [
      '--dynamic-config-value',
      `${name}=${value}`,
    ]),
  ];
  // A group of its own also keeps Ctrl-C from the server, so that a worker can stop before it does.
  const child = spawn('/bin/sh', ['-c', TETHER, 'temporal', options.binary, ...args], {
    env: serverEnv(),
    detached: true,
  });

  let output = '';
  const ready = new Promise<true>((done) => {
    const collect = (text: string) => {
      output += text;
      // It prints its address once it serves. Probing the port could mistake another program for it.
      if (new RegExp(`Server: +\\S+:${port}\\b`).test(output)) done(true);
      output = output.slice(-OUTPUT_CHARACTERS);
    };
    child.stdout.setEncoding('utf8').on('data', collect);
    child.stderr.setEncoding('utf8').on('data', collect);
  });
  const exited = new Promise<string>((done) => {
    child.on('error', (error) => done(error.message));
    child.on('exit', () => child.stdin.destroy());
    child.on('close', () => done(output.trim()));
  });
  const killAfter = (ms: number) => setTimeout(() => child.stdin.destroy(), ms);

  const deadline = killAfter(START_MS);
  const outcome = await Promise.race([ready, exited]);
  clearTimeout(deadline);
  if (outcome !== true) return outcome;
  return {
    address: `${LOOPBACK}:${port}`,
    port,
    uiUrl: uiPort === undefined ? undefined : `http://${LOOPBACK}:${uiPort}`,
    pid: child.pid ?? 0,
    exited,
    async stop() {
      child.kill('SIGTERM');
      const impatience = killAfter(STOP_MS);
      await exited;
      clearTimeout(impatience);
    },
  };
}

/** The server needs no credentials, and must not pick up the `TEMPORAL_*` settings meant for clients. */
export function serverEnv(): NodeJS.ProcessEnv {
  const { PATH, HOME, TMPDIR } = process.env;
  return { PATH, HOME, TMPDIR, TEMPORAL_VERSION_CHECK_DISABLED: '1' };
}

/** The pinned version's UI fetches no news. A later one on PATH may, and then has a flag against it. */
async function quietUi(binary: string): Promise<string[]> {
  const help = await promisify(execFile)(binary, ['server', 'start-dev', '--help'], { env: serverEnv() }).catch(
    () => {},
  );
  return help?.stdout.match(/--[a-z-]*disable-news[a-z-]*/) ?? [];
}

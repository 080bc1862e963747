import { mkdtemp, rm } from 'node:fs/promises';
import { type ClientHttp2Session, connect } from 'node:http2';
import { createConnection } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EngineContext } from '../engine.js';
import type { CachedProvider } from '../providers/cache.js';
import { granting, TEMP_INSIDE } from '../sandbox/sandbox.js';
import { connectInside } from '../sandbox/socket.js';
import type { Tether, TetheredProcess } from '../tether.js';
import { openCall, SESSION_OPTIONS, WINDOW_BYTES } from './grpc.js';
import { frame } from './wire.js';

/** What the engine sets for a provider, less its client certificate: the socket's folder is private instead. */
const PLUGIN_ENV = {
  TF_PLUGIN_MAGIC_COOKIE: 'd602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2',
  PLUGIN_PROTOCOL_VERSIONS: '5,6',
  PLUGIN_MIN_PORT: '10000',
  PLUGIN_MAX_PORT: '25000',
  // Left to themselves, providers format trace logs, secrets and all, for the engine to throw away.
  TF_LOG_SDK: 'off',
  TF_LOG_PROVIDER: 'off',
};
/** The engine's own limit. */
const START_TIMEOUT_MS = 60_000;
/** Time for a dying process to finish its stack trace, or a healthy one to clean up. */
const EXIT_GRACE_MS = 2000;

/** A socket's path may have 103 bytes, and our folder and a provider's file name take up to 30 of them. */
const LONGEST_SOCKET_PARENT = 70;

export type Protocol = 5 | 6;

export interface Launch {
  ctx: Pick<EngineContext, 'cwd' | 'env' | 'sandbox'>;
  tether: Tether;
  address: string;
  binary: string;
  socketDir: string;
}

export interface ProviderProcess {
  protocol: Protocol;
  session: ClientHttp2Session;
  /** Says why a call was cut off, with the provider's panic if it left one. */
  explainSilence(): Promise<string>;
  /** Lets it exit as the engine would, so that it can clean up, and kills it if it lingers. */
  shutDown(): Promise<void>;
}

export async function startProvider({ ctx, tether, address, binary, socketDir }: Launch): Promise<ProviderProcess> {
  const { cwd, sandbox } = ctx;
  const env = { ...ctx.env, ...PLUGIN_ENV, PLUGIN_UNIX_SOCKET_DIR: sandbox ? TEMP_INSIDE : socketDir };
  const child = tether.spawn(binary, [], { cwd, env, sandbox: granting(sandbox, { reads: [dirname(binary)] }) });
  const line = await firstLine(child);
  const [, protocol, socket] = /^1\|([56])\|unix\|([^|]+)\|grpc\|?$/.exec(line?.trim() ?? '') ?? [];
  if (socket === undefined) {
    child.kill();
    const { stderr } = await child.ended;
    throw line === undefined
      ? new Error(`The provider ${address} did not start.`, { cause: crashReport(stderr) })
      : new Error(`The provider ${address} does not offer plain gRPC on a Unix socket.`);
  }

  const dial = () => (sandbox ? connectInside(sandbox, socket) : createConnection(socket));
  const session = connect('http://localhost', { ...SESSION_OPTIONS, createConnection: dial });
  session.on('error', () => {}).on('connect', () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
  // What a provider prints goes to this stream, and it hangs once nobody reads.
  openCall(session, '/plugin.GRPCStdio/StreamStdio').resume().end(frame());
  const ended = child.ended.then(async (end) => {
    session.destroy();
    // Older providers ignore the folder that we name, and a killed one leaves its socket behind. A sandbox's
    // goes with its folder, and the path that it names is not one of this host's.
    if (!sandbox) await rm(socket, { force: true }).catch(() => {});
    return end;
  });
  const endedSoon = () => Promise.race([ended, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);

  return {
    protocol: protocol === '5' ? 5 : 6,
    session,
    async explainSilence() {
      const end = await endedSoon();
      if (!end) return `The provider ${address} dropped the call.`;
      const how = end.code === undefined ? 'was killed' : `crashed with exit code ${end.code}`;
      return `The provider ${address} ${how}.\n\n${crashReport(end.stderr)}`.trim();
    },
    async shutDown() {
      if (!session.destroyed && !session.closed) {
        openCall(session, '/plugin.GRPCController/Shutdown').resume().end(frame());
        await endedSoon();
      }
      child.kill();
      await ended;
    },
  };
}

/** A private folder, for its caller to remove. */
export function makeSocketDir(scratchDir: string): Promise<string> {
  const parent = resolve(scratchDir);
  return mkdtemp(Buffer.byteLength(parent) <= LONGEST_SOCKET_PARENT ? join(parent, 's') : '/tmp/tempeh-');
}

/** The engine's rule: the first file at the top of the package that is named after the provider. */
export function binaryOf({ address, dir, files }: CachedProvider): string {
  const prefix = `terraform-provider-${address.split('/').at(-1)}`;
  const file = files.find(({ path }) => path.startsWith(prefix) && /^([_.][^/]*)?$/.test(path.slice(prefix.length)));
  if (!file) throw new Error('Its package has no executable.');
  return join(dir, 'package', file.path);
}

function firstLine(child: TetheredProcess): Promise<string | undefined> {
  const timer = setTimeout(child.kill, START_TIMEOUT_MS);
  return new Promise<string | undefined>((resolve) => {
    if (child.stdout)
      createInterface(child.stdout)
        .on('error', () => {})
        .once('line', resolve);
    void child.ended.then(() => resolve(undefined));
  }).finally(() => clearTimeout(timer));
}

/** Only a panic, or the last lines that are not logs, since logs may quote secrets. */
function crashReport(stderr: string): string {
  const start = stderr.search(/^(panic: |fatal error: |SIG[A-Z]+: )/m);
  if (start >= 0) return stderr.slice(start);
  const lines = stderr.split('\n').filter((line) => !/^\{|\[(TRACE|DEBUG|INFO|WARN)\]/.test(line));
  return lines.slice(-10).join('\n');
}

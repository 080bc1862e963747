import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LOCK_FILE, type LockedProvider, parseLockFile } from '../../formats/lock-file.js';
import { messageOf } from '../../model/errors.js';
import { readCliConfig } from '../cli-config.js';
import type { EngineContext } from '../engine.js';
import { ProviderCache } from '../providers/cache.js';
import { providersDir } from '../providers/package.js';
import { readSeen } from '../sandbox/reach.js';
import { inCleanRoom, PROXY_INSIDE } from '../sandbox/sandbox.js';
import { Tether } from '../tether.js';
import { Endpoint } from './endpoint.js';
import { ChangeGate } from './gate.js';
import { binaryOf, type Launch, makeSocketDir, type ProviderProcess, startProvider } from './provider-process.js';
import type { CallRecorder } from './recorder.js';
import {
  fetchSchema,
  isSwitch,
  type ProviderSchema,
  readSchema,
  schemaFile,
  schemaIsOptional,
  trimSchema,
  writeSchema,
} from './schema.js';
import { typesInUse } from './types-in-use.js';

export interface ProxyOptions {
  tether: Tether;
  state: Uint8Array | undefined;
  beforeChange(type: string): Promise<void>;
  recorder?: CallRecorder | undefined;
  /** The command will need more of its providers than their schemas. */
  callsProviders?: boolean;
}

export interface ProviderProxy {
  /** Points the engine at the proxy. */
  env: Record<string, string>;
  /** Holds the sockets that `env` names. */
  socketDir?: string;
  /** False when the engine starts some provider by itself. */
  complete: boolean;
  unanswered(): string[];
  providerLost(): boolean;
  close(): Promise<void>;
}

/** Serves the providers of an initialised workdir. One that it cannot serve is left to the engine, with a notice. */
export async function startProxy(ctx: EngineContext, options: ProxyOptions): Promise<ProviderProxy> {
  const lock = parseLockFile((await readSeen(ctx, join(ctx.cwd, LOCK_FILE))) ?? '');
  const overridden = /\bdev_overrides\b/.test(await readCliConfig(ctx));
  if (overridden) ctx.notice('The provider proxy steps aside, because the CLI configuration has dev_overrides.');
  if (overridden || lock.length === 0) {
    return { env: {}, complete: !overridden, unanswered: () => [], providerLost: () => false, close: async () => {} };
  }

  const inUse = await typesInUse(ctx, options.state).catch((error: unknown) => {
    ctx.notice(`The provider proxy passes whole schemas: ${messageOf(error)}.`);
    return () => true;
  });
  const socketDir = await makeSocketDir(ctx.scratchDir);
  const cache = new ProviderCache(ctx);
  const gate = new ChangeGate(options.beforeChange);
  const endpoints: Endpoint[] = [];
  const reattach: Record<string, unknown> = {};

  async function serve(locked: LockedProvider, index: number): Promise<void> {
    const { address } = locked;
    let running: ProviderProcess | undefined;
    try {
      // The engine does not verify a provider that it did not start.
      const entry = await cache.linked(providersDir(ctx.cwd), locked);
      if (!entry || !locked.hashes.includes(entry.hash)) throw new Error('It is not in the verified cache.');
      const launch: Launch = { ctx, tether: options.tether, address, binary: binaryOf(entry), socketDir };
      const file = schemaFile(entry.dir, ctx.env);
      let schema = await readSchema(file);
      if (!schema) {
        running = ctx.sandbox ? undefined : await startProvider(launch);
        schema = await (running ? fetchSchema(running) : fetchSchemaApart(ctx, launch));
        // A full disk costs the next run some time, and this one nothing.
        await writeSchema(file, schema).catch(() => {});
      }
      const endpoint = new Endpoint(launch, trimSchema(schema, inUse), gate, running);
      const build = { address, version: entry.version, hash: entry.hash, needsSchema: !schemaIsOptional(schema) };
      if (options.recorder) endpoint.recordTo(options.recorder, build);
      const socket = join(socketDir, `${index}.sock`);
      endpoints.push(endpoint);
      await endpoint.listen(socket);
      if (options.callsProviders) endpoint.warmUp();
      // Without `Test`, the engine would kill `Pid` when it is done with the provider. It gives up on one whose `Pid` it
      // cannot see, and in a sandbox it sees only that sandbox's processes.
      const [Pid, path] = ctx.sandbox ? [1, join(PROXY_INSIDE, `${index}.sock`)] : [process.pid, socket];
      const Addr = { Network: 'unix', String: path };
      reattach[address] = { Protocol: 'grpc', ProtocolVersion: schema.protocol, Pid, Test: true, Addr };
    } catch (error) {
      await running?.shutDown();
      ctx.notice(`The provider proxy steps aside for ${address}. ${messageOf(error)}`);
    }
  }

  await Promise.all(lock.map(serve));
  return {
    env: { TF_REATTACH_PROVIDERS: JSON.stringify(reattach) },
    socketDir,
    complete: Object.keys(reattach).length === lock.length,
    unanswered: () => gate.unanswered(),
    providerLost: () => gate.providerLost,
    async close() {
      gate.stop();
      await Promise.all(endpoints.map((endpoint) => endpoint.close()));
      await rm(socketDir, { recursive: true, force: true });
    },
  };
}

/** Other instances will be served this schema, so its provider sees no module, and only the variables that name its file. */
function fetchSchemaApart(ctx: EngineContext, launch: Launch): Promise<ProviderSchema> {
  return inCleanRoom(ctx, async (clean) => {
    const tether = new Tether();
    const others = Object.entries(clean.env).filter((variable) => !isSwitch(variable));
    const env = Object.fromEntries([...others, ...Object.entries(ctx.env).filter(isSwitch)]);
    try {
      return await fetchSchema(await startProvider({ ...launch, tether, ctx: { ...clean, env } }));
    } finally {
      await tether.release();
    }
  });
}

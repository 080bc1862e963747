import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LOCK_FILE, type LockedProvider, parseLockFile } from '../../formats/lock-file.js';
import { messageOf } from '../../model/errors.js';
import { ifMissing } from '../cache-files.js';
import { readCliConfig } from '../cli-config.js';
import type { EngineContext } from '../engine.js';
import { ProviderCache } from '../providers/cache.js';
import { providersDir } from '../providers/package.js';
import type { Tether } from '../tether.js';
import { Endpoint } from './endpoint.js';
import { ChangeGate } from './gate.js';
import { binaryOf, type Launch, makeSocketDir, type ProviderProcess, startProvider } from './provider-process.js';
import type { CallRecorder } from './recorder.js';
import { fetchSchema, readSchema, schemaFile, schemaIsOptional, trimSchema, writeSchema } from './schema.js';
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
  /** False when the engine starts some provider by itself. */
  complete: boolean;
  unanswered(): string[];
  providerLost(): boolean;
  close(): Promise<void>;
}

/** Serves the providers of an initialised workdir. One that it cannot serve is left to the engine, with a notice. */
export async function startProxy(ctx: EngineContext, options: ProxyOptions): Promise<ProviderProxy> {
  const lock = parseLockFile((await readFile(join(ctx.cwd, LOCK_FILE), 'utf8').catch(ifMissing)) ?? '');
  const overridden = /\bdev_overrides\b/.test(await readCliConfig(ctx));
  if (overridden) ctx.notice('The provider proxy steps aside, because the CLI configuration has dev_overrides.');
  if (overridden || lock.length === 0) {
    return { env: {}, complete: !overridden, unanswered: () => [], providerLost: () => false, close: async () => {} };
  }

  const inUse = await typesInUse(ctx.cwd, options.state).catch((error: unknown) => {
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
        running = await startProvider(launch);
        schema = await fetchSchema(running);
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
      // Without `Test`, the engine would kill `Pid` when it is done with the provider.
      const Addr = { Network: 'unix', String: socket };
      reattach[address] = { Protocol: 'grpc', ProtocolVersion: schema.protocol, Pid: process.pid, Test: true, Addr };
    } catch (error) {
      await running?.shutDown();
      ctx.notice(`The provider proxy steps aside for ${address}. ${messageOf(error)}`);
    }
  }

  await Promise.all(lock.map(serve));
  return {
    env: { TF_REATTACH_PROVIDERS: JSON.stringify(reattach) },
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

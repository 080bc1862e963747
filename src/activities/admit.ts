import { Context } from '@temporalio/activity';
import { PLATFORM } from '../engine/providers/package.js';
import { buildOf } from '../model/worker-identity.js';
import { recentWorkers } from '../service/recent-workers.js';
import type { Admission, AdmitRequest } from './contracts.js';
import { heartbeating } from './guard.js';
import type { Host } from './host.js';

/**
 * Takes a chain onto this host, once it has room. A saved plan is taken only by a host with its engine, on
 * its platform: elsewhere the lock file gains a checksum, and the engine refuses a plan made with another lock file.
 */
export function admit(host: Host, { pool, engine, ...id }: AdmitRequest): Promise<Admission> {
  return heartbeating(async (signal) => {
    const own = engine && (await host.engine(engine.name, () => undefined).catch(() => undefined));
    if (engine && (own?.version !== engine.version || engine.platform !== PLATFORM)) {
      const has = own ? `${own.name} ${own.version} on ${PLATFORM}` : `no ${engine.name}`;
      return { has, others: await hostsWith(pool, buildOf(engine)) };
    }
    await host.open(id, signal);
    return { host: host.options.id };
  });
}

async function hostsWith(pool: string, engine: string): Promise<string[]> {
  const { client, info } = Context.current();
  return (await recentWorkers(client, info.namespace))
    .filter((worker) => worker.pool === pool && worker.engines.includes(engine))
    .map((worker) => worker.host);
}

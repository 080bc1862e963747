import type { PlanRef } from './record.js';

/** What a worker says of itself when it polls. Temporal lists it for some minutes, to anyone who asks. */
export interface WorkerIdentity {
  host: string;
  storeId: string;
  /** Absent for a worker that takes no chains from a pool. */
  pool?: string | undefined;
  /** Such as `tofu@1.11.5/linux_amd64`. */
  engines: string[];
}

export function buildOf({ name, version, platform }: PlanRef['engine']): string {
  return `${name}@${version}/${platform}`;
}

export function formatIdentity({ host, storeId, pool, engines }: WorkerIdentity): string {
  return `tempeh host=${host} store=${storeId} pool=${pool ?? ''} engines=${engines.join()}`;
}

export function parseIdentity(text: string): WorkerIdentity | undefined {
  const [, host, storeId, pool, engines] = /^tempeh host=(\S+) store=(\S+) pool=(\S*) engines=(\S*)/.exec(text) ?? [];
  return host && storeId
    ? { host, storeId, pool: pool || undefined, engines: engines ? engines.split(',') : [] }
    : undefined;
}

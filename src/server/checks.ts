import { type Grant, hasExpired } from '../model/access.js';
import type { Check } from '../model/check.js';
import { firstFew } from '../model/lists.js';
import { DEFAULT_POOL } from '../model/names.js';
import { decide } from '../model/permissions.js';
import { selectInstances } from '../service/select.js';
import type { Session } from '../service/session.js';
import { OPEN_TEMPORAL } from '../service/temporal-target.js';
import { readTokens } from '../store/tokens.js';
import type { Server } from './route.js';
import { lackingSandbox } from './sandboxing.js';

/** What `tempeh doctor` tells an administrator who asks through the server. */
export async function checkTeam(server: Server): Promise<Check[]> {
  const { session, identities } = server;
  const [fault, reach, workers, sandbox] = await Promise.all([
    identities.signing.access.fault(),
    plannersInWritingPools(server),
    checkTemporal(session),
    checkSandboxes(server),
  ]);
  const own: Check[] = [];
  if (fault) own.push({ name: 'server', status: 'failed', message: fault });
  if (reach) own.push({ name: 'server', status: 'warning', message: reach });
  return [...own, ...workers, sandbox];
}

async function checkTemporal({ link, settings, store }: Session): Promise<Check[]> {
  if (await link.isStanding()) return (await import('../worker/doctor.js')).checkWorkers(settings, store);
  return [
    { name: 'temporal', status: 'warning', message: `the embedded server. ${OPEN_TEMPORAL}` },
    { name: 'workers', status: 'ok', message: 'the server runs operations by itself' },
  ];
}

async function checkSandboxes({ session, allowUnsandboxed }: Server): Promise<Check> {
  const lacking = await lackingSandbox(session);
  if (lacking.length === 0) return { name: 'sandbox', status: 'ok', message: 'no worker lacks one' };
  const effect = allowUnsandboxed
    ? "With --allow-unsandboxed, a planner's module can read the key there"
    : 'So only an admin with no labels and no pools may bring modules';
  return { name: 'sandbox', status: 'warning', message: `a worker has none (${firstFew(lacking, 3)}). ${effect}` };
}

/** A plan pool guards an instance, and a planner who may use that instance's own pool can plan a new name there. */
export async function plannersInWritingPools({ session: { store }, identities }: Server): Promise<string | undefined> {
  const [{ records }, tokens, { people, jobs }] = await Promise.all([
    selectInstances(store, { live: true }),
    readTokens(store),
    identities.signing.access.lastSound(),
  ]);
  const writing = new Set(
    records.flatMap(({ settings: { pool = DEFAULT_POOL, planPool = pool } }) => (planPool === pool ? [] : pool)),
  );
  const reached = (grants: Grant[]) => {
    const planner = { grants: grants.filter(({ role }) => role === 'planner') };
    return [...writing].filter((pool) => decide(planner, { action: 'plan', on: 'any', pools: [pool] }) === 'allowed');
  };
  const holders = [
    ...jobs.map(({ name, grants }) => ({ who: `the rule ${name}`, pools: reached(grants) })),
    ...[...(people?.groups ?? [])].map(([name, grants]) => ({ who: `the group ${name}`, pools: reached(grants) })),
    ...tokens.map((one) => ({ who: `the token ${one.name}`, pools: hasExpired(one) ? [] : reached([one.grant]) })),
  ].flatMap(({ who, pools }) => (pools.length > 0 ? `${who} in ${firstFew(pools, 3)}` : []));
  if (holders.length === 0) return undefined;
  return (
    `Planners can run a module under a new name in pools that a plan pool is meant to guard: ${firstFew(holders, 5)}. ` +
    'Let their grants name only the plan pools.'
  );
}

import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, rm, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { attachEmbedded, keeperRunning } from '../client/embedded.js';
import { configuredTarget, localTarget } from '../client/temporal-target.js';
import { describeEngine } from '../engine/engine.js';
import { engineEnvironment } from '../engine/environment.js';
import { savesEveryChange } from '../engine/probe.js';
import type { Check } from '../model/check.js';
import { messageOf, TempehError } from '../model/errors.js';
import { firstFew } from '../model/lists.js';
import { DEFAULT_POOL } from '../model/names.js';
import { readSettings, type Settings } from '../model/settings.js';
import type { WorkerIdentity } from '../model/worker-identity.js';
import { selectInstances } from '../service/select.js';
import { Temporal } from '../service/temporal.js';
import { hasAuthentication, OPEN_TEMPORAL, type TemporalTarget } from '../service/temporal-target.js';
import { shortcomingOf } from '../service/temporal-version.js';
import { keyFileOf, openStore } from '../store/open.js';
import { presentWorkers, unsandboxedWorkers, workersElsewhere } from '../store/presence.js';
import type { Store } from '../store/store.js';
import { TOKENS } from '../store/tokens.js';
import { checkServerIn } from './embedded/version.js';
import { askPeers, otherStore } from './peers.js';
import { prepareSandbox } from './sandbox.js';
import { locateTool } from './tools/find.js';

const GiB = 1024 ** 3;

const ok = (name: Check['name'], message: string): Check => ({ name, status: 'ok', message });
const warning = (name: Check['name'], message: string): Check => ({ name, status: 'warning', message });
const failed = (name: Check['name'], error: unknown): Check => ({ name, status: 'failed', message: messageOf(error) });

export async function runChecks(env: NodeJS.ProcessEnv): Promise<Check[]> {
  const settings = readSettings(env);
  const { store, checks } = await checkStore(settings);
  const [engines, temporal, disk, sandbox] = await Promise.all([
    checkEngines(settings),
    checkWorkers(settings, store),
    checkDisk(settings).catch((error) => failed('disk', error)),
    checkSandbox(settings, store),
  ]);
  return [...engines, ...temporal, ...checks, disk, sandbox];
}

async function checkStore(settings: Settings): Promise<{ store?: Store; checks: Check[] }> {
  try {
    let made: string | undefined;
    const store = await openStore(settings, (text) => {
      made = text;
    });
    const key = `probes/${randomUUID()}`;
    await store.createJson(key, key);
    const intact = (await store.getJson(key)) === key;
    await store.delete(key);
    if (!intact) throw new Error(`${store.location} does not give back what was written to it.`);
    const source = settings.keys ? 'TEMPEH_KEY' : keyFileOf(settings);
    return {
      store,
      checks: [
        made ? warning('store', made) : ok('store', `${store.location} can be read and written`),
        ok('key', `${source} opens the store. Keep a copy elsewhere`),
      ],
    };
  } catch (error) {
    return { checks: [failed(error instanceof TempehError && error.code === 'key' ? 'key' : 'store', error)] };
  }
}

async function checkEngines(settings: Settings): Promise<Check[]> {
  const cacheDir = join(settings.workDir, 'cache');
  const check = async (name: 'tofu' | 'terraform', path: string): Promise<Check> => {
    const engine = await describeEngine(name, path, cacheDir);
    const scratchDir = await mkdtemp(join(cacheDir, 'doctor-'));
    const context = {
      engine,
      cwd: scratchDir,
      scratchDir,
      cacheDir,
      env: engineEnvironment(settings.env, {}),
      proxy: false,
      notice: () => undefined,
    };
    const saves = await savesEveryChange(context).finally(() => rm(scratchDir, { recursive: true, force: true }));
    const what = `${name} ${engine.version} at ${path}`;
    return saves
      ? ok('engine', `${what} saves after every change`)
      : warning('engine', `${what} saves only every 20 seconds, so a crash leaves more in doubt`);
  };
  const checks = (['tofu', 'terraform'] as const).flatMap((name): (Check | Promise<Check>)[] => {
    const path = locateTool(name, settings);
    if (path) return [check(name, path).catch((error) => failed('engine', error))];
    return name === 'tofu'
      ? [warning('engine', 'tofu is not on PATH. The first operation installs it in the home')]
      : [];
  });
  return Promise.all(checks);
}

/** Temporal, and the workers that it knows. */
export function checkWorkers(settings: Settings, store: Store | undefined): Promise<Check[]> {
  return checkTemporal(settings, store).catch((error) => [failed('temporal', error)]);
}

async function checkTemporal(settings: Settings, store: Store | undefined): Promise<Check[]> {
  let target = await configuredTarget(settings);
  if (!target) {
    const server =
      store && (await keeperRunning(settings, store))
        ? await attachEmbedded(settings, store, () => undefined)
        : undefined;
    server?.detach();
    if (!server?.standing) {
      const binary = locateTool('temporal', settings);
      const temporal = binary
        ? ofServer(
            `the embedded server ${server ? `runs at ${server.address}` : `starts on demand, from ${binary}`}`,
            await checkServerIn(binary),
          )
        : warning('temporal', 'temporal is not on PATH. The first operation installs it in the home');
      const others = store ? await workersElsewhere(store, settings) : [];
      return [temporal, others.length > 0 ? ofAnotherTemporal(others) : ok('workers', 'each command brings its own')];
    }
    target = localTarget(server.address);
  }
  const temporal = await Temporal.connect(target);
  try {
    const [version, seen] = await Promise.all([temporal.checkVersion(), temporal.workers()]);
    const pools = new Set(seen.flatMap(({ pool }) => pool ?? []));
    const theirs = await askPeers(temporal);
    const workers = !theirs
      ? failed('workers', 'No worker answers. Start one with `tempeh worker`.')
      : store && theirs.id !== store.id
        ? failed('workers', otherStore(temporal, store, theirs))
        : ok('workers', `a worker answers; pools seen lately: ${[...pools].join(', ')}`);
    const gaps = store && workers.status === 'ok' ? await findGaps(store, seen) : [];
    const way = target.proxy ? `, through ${target.proxy.origin}` : '';
    const server = ofServer(`${target.connection.address}, namespace ${target.namespace}${way}`, version);
    return [await withOpenness(server, target, store), workers, ...gaps];
  } finally {
    await temporal.close();
  }
}

function ofServer(where: string, version: string | undefined): Check {
  const shortcoming = shortcomingOf(version);
  if (shortcoming) return warning('temporal', `${where}. ${shortcoming}`);
  return ok('temporal', version ? `${where} (server ${version})` : where);
}

/** An open Temporal suits one person, so it is a warning only once the store has tokens. */
async function withOpenness(check: Check, target: TemporalTarget, store: Store | undefined): Promise<Check> {
  if (hasAuthentication(target)) return check;
  return store && (await store.list(TOKENS)).length > 0
    ? warning('temporal', `${check.message}. ${OPEN_TEMPORAL}`)
    : { ...check, message: `${check.message}. It asks for no authentication` };
}

function ofAnotherTemporal(hosts: string[]): Check {
  const some = hosts.slice(0, 3).join(', ');
  return warning('workers', `the store was lately served through another Temporal, by ${some}. Check TEMPORAL_ADDRESS`);
}

/** Workers that the store knows and this Temporal does not, and pools that have instances and no worker. */
async function findGaps(store: Store, seen: WorkerIdentity[]): Promise<Check[]> {
  const [present, { records, damaged }] = await Promise.all([
    presentWorkers(store),
    selectInstances(store, { live: true }),
  ]);
  const strangers = present.map(({ host }) => host).filter((host) => !seen.some((worker) => worker.host === host));
  const wanted = new Set(records.flatMap(({ settings: { pool = DEFAULT_POOL, planPool = pool } }) => [pool, planPool]));
  const unserved = [...wanted].filter((pool) => !seen.some((worker) => worker.pool === pool));
  return [
    ...damaged.map(({ error }) => warning('store', error.message)),
    ...(strangers.length > 0 ? [ofAnotherTemporal(strangers)] : []),
    ...unserved.map((pool) => warning('workers', `the pool ${pool} has instances and no worker`)),
  ];
}

/** The sandbox is a choice, so only a store that some workers serve with it and some without gets a warning. */
async function checkSandbox(settings: Settings, store: Store | undefined): Promise<Check> {
  const here = await prepareSandbox(settings, { sandbox: true }).then(
    () => '`tempeh worker --sandbox` works on this host.',
    (error) => `Only \`tempeh worker --sandbox\` needs one. ${messageOf(error).replaceAll('\n', '. ')}`,
  );
  const [present, lacking] = store
    ? await Promise.all([presentWorkers(store), unsandboxedWorkers(store)]).catch(() => [])
    : [];
  if (!present?.length || !lacking) return ok('sandbox', here);
  if (lacking.length === 0) return ok('sandbox', `every worker has one. ${here}`);
  return present.some(({ sandboxed }) => sandboxed)
    ? warning('sandbox', `modules can read the key on ${firstFew(lacking, 3)}. Start every worker with --sandbox`)
    : ok('sandbox', `no worker has one. ${here}`);
}

async function checkDisk({ workDir }: Settings): Promise<Check> {
  await mkdir(workDir, { recursive: true, mode: 0o700 });
  const { bavail, bsize } = await statfs(workDir);
  const free = (bavail * bsize) / GiB;
  const message = `${free.toFixed(1)} GiB free in ${workDir}`;
  // The AWS provider alone takes more than one.
  return free >= 2 ? ok('disk', message) : warning('disk', `only ${message}. Free some, or set TEMPEH_WORK_DIR`);
}

import { join } from 'node:path';
import { askVersion, type EngineContext, versionOf } from '../../engine/engine.js';
import { isProgram, onPath } from '../../engine/path.js';
import { inTurn } from '../../engine/providers/resolutions.js';
import { type EngineVersion, requireSupported, titleOf } from '../../model/engines.js';
import { invalid, TempehError } from '../../model/errors.js';
import type { Settings } from '../../model/settings.js';
import { installOnce, targetOf } from './find.js';
import { install } from './install.js';
import { PINS, type Pin } from './pins.js';
import { PUBLISHERS, type Publisher, publishedRelease } from './releases.js';

/** A spec may come from any program, and its version goes into a path, an address and a command. */
const EXACT = /^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$/;

/** The path of exactly this version: the engine on PATH if it is that, else a copy installed in the home on first need. */
export async function findEngineVersion(
  engine: EngineVersion,
  settings: Settings,
  notice: (text: string) => void,
  origin: { pin: Pin; publisher: Publisher } = { pin: PINS[engine.name], publisher: PUBLISHERS[engine.name] },
): Promise<string> {
  const { name, version } = engine;
  if (!EXACT.test(version)) throw invalid('An engine version must be exact, such as 1.9.1. Correct --engine-version.');
  requireSupported(engine);
  const cacheDir = join(settings.workDir, 'cache');
  const isIt = async (path: string) => (await versionOf(path, cacheDir).catch(() => undefined)) === version;
  const own = onPath(name, settings.env);
  if (own && (await isIt(own))) return own;

  // The pinned checksums are those of one version.
  const pin = version === origin.pin.version ? origin.pin : { ...origin.pin, version, releases: {} };
  const target = targetOf(name, settings, pin);
  const folder = origin.publisher(version);
  const published = { label: folder, find: () => publishedRelease(name, version, folder, settings.env) };
  const verify = async (program: string) => {
    const reported = await askVersion(program).catch(() => undefined);
    if (reported !== version) throw new Error(`its program reports ${reported ?? 'no version'}, and was discarded`);
  };
  const installIfMissing = async () => {
    if (!isProgram(target)) await install(pin, target, settings.env, notice, { published, verify });
  };
  // Under the embedded default each command is a worker, so processes take turns too.
  const host = { cacheDir } as EngineContext;
  if (!isProgram(target)) await installOnce(target, () => inTurn(host, `${name}-${version}`, installIfMissing));
  if (await isIt(target)) return target;
  throw new TempehError('unavailable', `${target} is not ${titleOf(engine)}. Remove it, and it is installed again.`);
}

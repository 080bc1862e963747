import { parseDuration } from '../duration.js';
import { invalid } from '../errors.js';
import { quoted } from '../names.js';
import type { Run } from './run.js';
import { parseWaves } from './waves.js';

/** How carefully a run goes. */
export interface PaceOptions {
  /** Rising totals. `1,10%,100%` by default in a rollout, and one wave in `up`. */
  waves?: string | (string | number)[] | undefined;
  /** 0 by default. An `up` with none of these options has no limit: a failure stops only what depends on it. */
  maxFailures?: number | undefined;
  /** An instance is `unhealthy` if one of its module's `check` blocks newly fails. */
  verify?: boolean | undefined;
  /** Wait this long after each wave, such as `10m`, and then check it again. It implies `verify`. */
  bake?: string | undefined;
  /** What a run does once too many instances have failed. `stop` by default. */
  onFailure?: 'stop' | 'rollback' | undefined;
}

export type Pace = Pick<Run, 'waves' | 'maxFailures' | 'verify' | 'bakeMs' | 'onFailure'>;

/** `given` wins over `defaults`, and `verify: false` also drops their bake time. */
export function paceOf(given: PaceOptions, defaults: PaceOptions): Pace {
  if (given.verify === false && given.bake !== undefined)
    throw invalid('--bake checks each wave, so it cannot go with --no-verify.');
  const { waves = defaults.waves, maxFailures = defaults.maxFailures, onFailure = defaults.onFailure } = given;
  const bake = given.bake ?? (given.verify === false ? undefined : defaults.bake);
  const verify = bake !== undefined || (given.verify ?? defaults.verify);
  if (maxFailures !== undefined && !(Number.isInteger(maxFailures) && maxFailures >= 0))
    throw invalid('--max-failures must be a whole number.');
  if (onFailure !== undefined && onFailure !== 'stop' && onFailure !== 'rollback')
    throw invalid(`${quoted(onFailure)} is not a choice for --on-failure. Use stop or rollback.`);
  const careful = waves !== undefined || verify || onFailure !== undefined;
  return {
    waves: waves === undefined ? [] : parseWaves(waves),
    maxFailures: maxFailures ?? (careful ? 0 : undefined),
    verify: verify || undefined,
    bakeMs: bake === undefined ? undefined : parseDuration(bake, 'bake time'),
    onFailure: onFailure === 'rollback' ? onFailure : undefined,
  };
}

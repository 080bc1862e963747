import { formatDuration, LONGEST_MS } from './duration.js';
import { invalid } from './errors.js';
import { Fields } from './fields.js';
import { LIMITS } from './limits.js';
import { checkLabel, checkName, DEFAULT_POOL } from './names.js';

/** Long enough for the slowest real applies, such as a database restore, and still an end for a hung provider. */
export const DEFAULT_TIMEOUT_MS = 6 * 3_600_000;
const WARNING_MS = 3_600_000;

export interface InstanceSettings {
  labels: Record<string, string>;
  protect?: boolean | undefined;
  expiry?: { at: string; warnAt: string } | undefined;
  onDoubt?: 'wait' | 'retry' | undefined;
  onDrift?: 'report' | 'heal' | undefined;
  timeoutMs?: number | undefined;
  pool?: string | undefined;
  /** Instances that may not be destroyed while this one lives. */
  dependsOn?: string[] | undefined;
  manifest?: ManifestMark | undefined;
}

/** The manifest that last listed an instance, and the keys of the labels that it set. */
interface ManifestMark {
  id: string;
  labels: string[];
}

/** What is left out stays as it is, and `null` clears. */
export interface SettingsChange {
  labels?: Record<string, string | null> | undefined;
  protect?: boolean | undefined;
  ttlMs?: number | null | undefined;
  onDoubt?: 'wait' | 'retry' | undefined;
  onDrift?: 'report' | 'heal' | undefined;
  timeoutMs?: number | null | undefined;
  pool?: string | null | undefined;
  dependsOn?: string[] | undefined;
  manifest?: ManifestMark | null | undefined;
}

function parseMark(value: unknown): ManifestMark {
  const fields = new Fields(value, 'manifest');
  const labels = (fields.list('labels', LIMITS.labels) ?? []).map(String);
  for (const key of labels) checkLabel(key, null);
  return fields.only({ id: fields.name('id') ?? fields.missing('id'), labels });
}

export function parseSettingsChange(value: unknown): SettingsChange {
  const fields = new Fields(value, 'settings');
  const labels = fields.object('labels') as Record<string, string | null> | undefined;
  for (const [key, label] of Object.entries(labels ?? {})) checkLabel(key, label);
  const span = (key: string) => (fields.isNull(key) ? null : fields.integer(key, 1, LONGEST_MS));
  return fields.only({
    labels,
    protect: fields.flag('protect'),
    ttlMs: span('ttlMs'),
    onDoubt: fields.oneOf('onDoubt', ['wait', 'retry']),
    onDrift: fields.oneOf('onDrift', ['report', 'heal']),
    timeoutMs: span('timeoutMs'),
    pool: fields.isNull('pool') || fields.raw('pool') === DEFAULT_POOL ? null : fields.name('pool'),
    dependsOn: fields.list('dependsOn', 200)?.map((name) => checkName(name)),
    manifest: fields.isNull('manifest') ? null : fields.object('manifest') && parseMark(fields.raw('manifest')),
  });
}

/** What a change would alter, for the reader of a plan. */
export function describeChange(settings: InstanceSettings, change: SettingsChange): string[] {
  const { labels = {}, ttlMs, timeoutMs, ...rest } = change;
  const span = (ms: number | null) => (ms === null ? 'none' : formatDuration(ms));
  const plain = (['protect', 'onDoubt', 'onDrift', 'pool'] as const).filter(
    (key) => rest[key] !== undefined && (rest[key] || undefined) !== (settings[key] || undefined),
  );
  return [
    ...Object.entries(labels).flatMap(([key, value]) =>
      (value ?? undefined) === settings.labels[key] ? [] : [`label ${key}=${value ?? ''}`],
    ),
    ...plain.map((key) => `${key} ${rest[key] ?? 'default'}`),
    ...(ttlMs || (ttlMs === null && settings.expiry) ? [`ttl ${span(ttlMs)}`] : []),
    ...(timeoutMs !== undefined && (timeoutMs ?? undefined) !== settings.timeoutMs
      ? [`timeout ${span(timeoutMs)}`]
      : []),
  ];
}

/** What is left of a change that has yet to take effect, once a `later` one has. */
export function withoutOverridden(
  change: SettingsChange | undefined,
  later: SettingsChange,
): SettingsChange | undefined {
  const except = <T extends object>(own: T, other: object = {}) =>
    Object.fromEntries(
      Object.entries(own).filter(([key]) => !Object.hasOwn(other, key) || other[key as keyof object] === undefined),
    ) as T;
  return change && { ...except(change, later), labels: change.labels && except(change.labels, later.labels) };
}

/** `settings`, with all that `change` named as it was `earlier`. */
export function undoSettings(
  settings: InstanceSettings,
  change: SettingsChange,
  earlier: InstanceSettings,
): InstanceSettings {
  const { labels = {}, ttlMs, ...plain } = change;
  const named = [...Object.entries(plain), ['expiry', ttlMs]].flatMap(([key, value]) =>
    value === undefined ? [] : [key as keyof InstanceSettings],
  );
  const relabelled = changeSettings(
    settings,
    { labels: Object.fromEntries(Object.keys(labels).map((key) => [key, earlier.labels[key] ?? null])) },
    0,
  );
  return { ...relabelled, ...Object.fromEntries(named.map((key) => [key, earlier[key]])) };
}

export function changeSettings(settings: InstanceSettings, change: SettingsChange, now: number): InstanceSettings {
  const labels = Object.entries({ ...settings.labels, ...change.labels }).filter(
    (entry): entry is [string, string] => entry[1] !== null,
  );
  if (labels.length > LIMITS.labels) {
    throw invalid(`An instance can have ${LIMITS.labels} labels at most. Remove one with --label KEY=.`);
  }
  const pick = <T>(given: T | null | undefined, kept: T | undefined) => (given === null ? undefined : (given ?? kept));
  return {
    labels: Object.fromEntries(labels),
    protect: pick(change.protect, settings.protect),
    expiry: pick(change.ttlMs ? expiryAfter(change.ttlMs, now) : (change.ttlMs as null | undefined), settings.expiry),
    onDoubt: pick(change.onDoubt, settings.onDoubt),
    onDrift: pick(change.onDrift, settings.onDrift),
    timeoutMs: pick(change.timeoutMs, settings.timeoutMs),
    pool: pick(change.pool, settings.pool),
    dependsOn: pick(change.dependsOn, settings.dependsOn),
    manifest: pick(change.manifest, settings.manifest),
  };
}

function expiryAfter(ttlMs: number, now: number): { at: string; warnAt: string } {
  const at = now + ttlMs;
  return { at: new Date(at).toISOString(), warnAt: new Date(at - Math.min(WARNING_MS, ttlMs / 2)).toISOString() };
}

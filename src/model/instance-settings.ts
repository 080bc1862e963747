import { checkAddress } from './address.js';
import { formatDuration, LONGEST_MS, parseDuration } from './duration.js';
import { invalid } from './errors.js';
import { Fields } from './fields.js';
import { LIMITS } from './limits.js';
import { checkLabel, checkName, DEFAULT_POOL } from './names.js';

/** Long enough for the slowest real applies, such as a database restore, and still an end for a hung provider. */
export const DEFAULT_TIMEOUT_MS = 6 * 3_600_000;
const MOST_ADDRESSES = 50;
const MOST_APPROVALS = 10;
const WARNING_MS = 3_600_000;

/** How a setting is written. A duration travels in milliseconds, and `none` is the word that clears it in a flag. */
export type SettingType =
  | { type: 'flag'; lift: string }
  | { type: 'choice'; choices: readonly string[] }
  | { type: 'count'; most: number }
  | { type: 'duration' | 'name' | 'addresses'; what: string; none: string };

export type Setting = SettingType & {
  /** Its key in a `SettingsChange`, and in `InstanceSettings` unless it is `keptAs` something else. */
  field: keyof SettingsChange;
  keptAs?: { key: keyof InstanceSettings; value(ms: number, now: number): unknown };
  help: string;
};

/**
 * The settings that a change replaces whole, by their name in the library and the manifest. The flags of `set`, the manifest's
 * keys and schema, and every check follow from this. The order is that of a stored record's keys, on which a replay
 * depends, so never change it.
 */
const TABLE = {
  protect: {
    type: 'flag',
    field: 'protect',
    help: 'refuse destroy, and make deletions and actions need an approval of their own',
    lift: 'lift that',
  },
  ttl: {
    type: 'duration',
    field: 'ttlMs',
    keptAs: { key: 'expiry', value: expiryAfter },
    what: 'time to live',
    none: 'none',
    help: 'destroy it this long from now, such as 48h',
  },
  onDoubt: {
    type: 'choice',
    field: 'onDoubt',
    choices: ['wait', 'retry'],
    help: 'what to do when a crash leaves a create in doubt',
  },
  onDrift: {
    type: 'choice',
    field: 'onDrift',
    choices: ['report', 'heal'],
    help: 'what to do when a scheduled check finds drift',
  },
  timeout: {
    type: 'duration',
    field: 'timeoutMs',
    what: 'timeout',
    none: 'default',
    help: 'stop an operation after this long, such as 2h',
  },
  pool: {
    type: 'name',
    field: 'pool',
    what: 'pool name',
    none: DEFAULT_POOL,
    help: 'run it only on workers of this pool',
  },
  protectExcept: {
    type: 'addresses',
    field: 'protectExcept',
    what: 'exemption from protection',
    none: 'none',
    help: 'let these resources or modules be deleted and replaced despite protection',
  },
  approvals: {
    type: 'count',
    field: 'approvals',
    most: MOST_APPROVALS,
    help: 'make every change wait for this many people other than its author; 0 for none',
  },
  planPool: {
    type: 'name',
    field: 'planPool',
    what: 'plan pool name',
    none: 'none',
    help: 'make its plans and previews only on workers of this pool',
  },
} as const satisfies Record<SettingName, Setting>;

export type SettingName = Exclude<keyof SettingsOptions, 'labels'>;

export const SETTINGS = Object.entries(TABLE) as [SettingName, Setting][];

/** All that a change replaces whole, which is all but the labels. A manifest alone sets the last two. */
const SINGLE: Pick<Setting, 'field' | 'keptAs'>[] = [
  ...Object.values(TABLE),
  { field: 'dependsOn' },
  { field: 'manifest' },
];

const keyOf = ({ field, keptAs }: (typeof SINGLE)[number]) => keptAs?.key ?? (field as keyof InstanceSettings);

/** What is left out stays as it is, and `null` clears. Durations are written like `90s` or `48h`. */
export interface SettingsOptions {
  labels?: Record<string, string | null> | undefined;
  protect?: boolean | undefined;
  ttl?: string | null | undefined;
  onDoubt?: 'wait' | 'retry' | undefined;
  onDrift?: 'report' | 'heal' | undefined;
  timeout?: string | null | undefined;
  pool?: string | null | undefined;
  protectExcept?: string[] | null | undefined;
  /** How many people other than its author must approve a change. 0 clears it. */
  approvals?: number | undefined;
  planPool?: string | null | undefined;
}

export interface InstanceSettings {
  labels: Record<string, string>;
  protect?: boolean | undefined;
  expiry?: { at: string; warnAt: string } | undefined;
  onDoubt?: 'wait' | 'retry' | undefined;
  onDrift?: 'report' | 'heal' | undefined;
  timeoutMs?: number | undefined;
  pool?: string | undefined;
  protectExcept?: string[] | undefined;
  approvals?: number | undefined;
  planPool?: string | undefined;
  /** Instances that may not be destroyed while this one lives. */
  dependsOn?: string[] | undefined;
  manifest?: ManifestMark | undefined;
}

/** The manifest that last listed an instance, with the keys of the labels and the time to live that it set. */
interface ManifestMark {
  id: string;
  labels: string[];
  ttlMs?: number | undefined;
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
  protectExcept?: string[] | null | undefined;
  approvals?: number | undefined;
  planPool?: string | null | undefined;
  dependsOn?: string[] | undefined;
  manifest?: ManifestMark | null | undefined;
}

function parseMark(value: unknown): ManifestMark {
  const fields = new Fields(value, 'manifest');
  const labels = (fields.list('labels', LIMITS.labels) ?? []).map(String);
  for (const key of labels) checkLabel(key, null);
  return fields.only({
    id: fields.name('id') ?? fields.missing('id'),
    labels,
    ttlMs: fields.integer('ttlMs', 1, LONGEST_MS),
  });
}

function readSetting(fields: Fields, setting: Setting): unknown {
  const { field } = setting;
  switch (setting.type) {
    case 'flag':
      return fields.flag(field);
    case 'choice':
      return fields.oneOf(field, setting.choices);
    case 'count':
      return fields.isNull(field) ? 0 : fields.integer(field, 0, setting.most);
    case 'duration':
      return fields.isNull(field) ? null : fields.integer(field, 1, LONGEST_MS);
    case 'name':
      return fields.isNull(field) || fields.raw(field) === setting.none ? null : fields.name(field);
    case 'addresses': {
      const list = fields.list(field, MOST_ADDRESSES)?.map((address) => checkAddressOf(setting, address));
      return fields.isNull(field) || list?.length === 0 ? null : list && [...new Set(list)];
    }
  }
}

export function checkAddressOf({ what }: { what: string }, address: unknown): string {
  if (typeof address !== 'string' || address.length > 200)
    throw invalid(`An ${what} must be an address of up to 200 characters.`);
  checkAddress(address, `The ${what}`);
  return address;
}

export function parseSettingsChange(value: unknown): SettingsChange {
  const fields = new Fields(value, 'settings');
  const labels = fields.object('labels') as Record<string, string | null> | undefined;
  for (const [key, label] of Object.entries(labels ?? {})) checkLabel(key, label);
  return fields.only({
    labels,
    ...Object.fromEntries(SETTINGS.map(([, setting]) => [setting.field, readSetting(fields, setting)])),
    dependsOn: fields.list('dependsOn', 200)?.map((name) => checkName(name)),
    manifest: fields.isNull('manifest') ? null : fields.object('manifest') && parseMark(fields.raw('manifest')),
  });
}

/** The change that the settings among `options` ask for. Any other key is passed over. */
export function changeOf(options: SettingsOptions): SettingsChange {
  const given = SETTINGS.map(([name, setting]) => {
    const value = options[name];
    const isDuration = setting.type === 'duration' && typeof value === 'string';
    return [setting.field, isDuration ? parseDuration(value, setting.what) : value];
  });
  return parseSettingsChange({ labels: options.labels, ...Object.fromEntries(given) });
}

/** The settings as `status` shows them. */
export function shownSettings(settings: InstanceSettings) {
  return {
    protect: settings.protect ?? false,
    expiresAt: settings.expiry?.at ?? null,
    onDoubt: settings.onDoubt ?? 'wait',
    onDrift: settings.onDrift ?? 'report',
    timeout: formatDuration(settings.timeoutMs ?? DEFAULT_TIMEOUT_MS),
    pool: settings.pool ?? null,
    protectExcept: settings.protectExcept ?? [],
    approvals: settings.approvals ?? 0,
    planPool: settings.planPool ?? null,
    dependsOn: settings.dependsOn ?? [],
  };
}

/** What a change would alter, for the reader of a plan. */
export function describeChange(settings: InstanceSettings, change: SettingsChange): string[] {
  const labels = Object.entries(change.labels ?? {}).flatMap(([key, value]) =>
    (value ?? undefined) === settings.labels[key] ? [] : [`label ${key}=${value ?? ''}`],
  );
  const others = SETTINGS.flatMap(([name, setting]) => {
    const value = change[setting.field];
    if (value === undefined || String(value || '') === String(settings[keyOf(setting)] || '')) return [];
    if (setting.type === 'addresses') return [`${name} ${(value as string[] | null)?.join(' ') ?? 'none'}`];
    if (setting.type === 'name') return [`${name} ${value ?? setting.none}`];
    if (setting.type !== 'duration') return [`${name} ${value}`];
    return [`${name} ${value === null ? 'none' : formatDuration(value as number)}`];
  });
  return [...labels, ...others];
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
  const { labels = {} } = change;
  const named = SINGLE.flatMap((setting) => (change[setting.field] === undefined ? [] : [keyOf(setting)]));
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
  const others = SINGLE.map((setting) => {
    const given = change[setting.field];
    const value = given && setting.keptAs ? setting.keptAs.value(given as number, now) : given;
    return [keyOf(setting), value === null || value === 0 ? undefined : (value ?? settings[keyOf(setting)])];
  });
  return { labels: Object.fromEntries(labels), ...Object.fromEntries(others) };
}

function expiryAfter(ttlMs: number, now: number): { at: string; warnAt: string } {
  const at = now + ttlMs;
  return { at: new Date(at).toISOString(), warnAt: new Date(at - Math.min(WARNING_MS, ttlMs / 2)).toISOString() };
}

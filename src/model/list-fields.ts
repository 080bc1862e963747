import { invalid } from './errors.js';
import { DIRTY, describeEngine, holdsMasked, type ShownValue, type SpecSummary, textOfValue } from './inventory.js';
import { quoted } from './names.js';

/** All that a field is read from. It is masked already, so nothing here can tell a secret. */
export interface Listed {
  status: string;
  module: string | null;
  labels: Record<string, string>;
  spec?: SpecSummary | null | undefined;
}

/** Something that `list` can show, filter and count by. */
export interface Field {
  name: string;
  /** It takes more than the instance's record to read. */
  inSpec: boolean;
  /** `null` where the instance has none. */
  read(instance: Listed): ShownValue;
  /** Whether a value that is not `null` is the one that a user wrote. */
  is(value: ShownValue, wanted: string): boolean;
}

export interface Condition {
  field: Field;
  /** The empty text stands for no value too. */
  wanted: string;
  negated: boolean;
}

/** As in git. */
const SHORTEST_PREFIX = 4;

const own = <T>(map: Record<string, T> = {}, key: string): T | null =>
  Object.hasOwn(map, key) ? (map[key] as T) : null;

function isValue(value: ShownValue, wanted: string): boolean {
  if (typeof value !== 'object') return String(value) === wanted;
  const sorted = (_key: string, item: unknown) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  try {
    return JSON.stringify(value, sorted) === JSON.stringify(JSON.parse(wanted), sorted);
  } catch {
    return false;
  }
}

/** Uncommitted changes make it other files than the commit's. */
function isAbbreviated(value: ShownValue, wanted: string): boolean {
  const [whole, start] = [String(value), wanted.toLowerCase()];
  return start !== '' && whole.endsWith(DIRTY) === start.endsWith(DIRTY) && whole.startsWith(start.replace(DIRTY, ''));
}

/** `6` and `6.4` name 6.4.1, and not 6.46.0. `tofu` names `tofu 1.9.1`. */
const isVersion = (value: ShownValue, wanted: string) =>
  value === wanted || [' ', '.'].some((next) => String(value).startsWith(wanted + next));

const ofRecord = (read: Field['read']) => ({ inSpec: false, read, is: isValue });
const ofSpec = (read: (spec: SpecSummary) => ShownValue, is = isValue) => ({
  inSpec: true,
  read: ({ spec }: Listed) => (spec ? read(spec) : null),
  is,
});

const PLAIN: Record<string, Omit<Field, 'name'>> = {
  status: ofRecord(({ status }) => status),
  module: ofRecord(({ module }) => module),
  moduleDigest: ofSpec(({ moduleDigest }) => moduleDigest, isAbbreviated),
  commit: ofSpec(({ commit }) => commit, isAbbreviated),
  layout: ofSpec(({ layout }) => layout),
  engine: ofSpec(({ engine }) => describeEngine(engine), isVersion),
  'engine.name': ofSpec(({ engine }) => engine.name),
  'engine.version': ofSpec(({ engine }) => engine.version, isVersion),
  providers: ofSpec(({ providers }) => providers),
  inputs: ofSpec(({ inputs }) => inputs),
};

const KEYED: Record<string, (key: string) => Omit<Field, 'name'>> = {
  providers: (key) =>
    ofSpec(
      ({ providers }) =>
        own(providers, key) ?? Object.entries(providers).find(([source]) => source.endsWith(`/${key}`))?.[1] ?? null,
      isVersion,
    ),
  inputs: (key) => ofSpec(({ inputs }) => own(inputs, key)),
  labels: (key) => ofRecord(({ labels }) => own(labels, key)),
};

const FIELD_NAMES = [...Object.keys(PLAIN), ...Object.keys(KEYED).map((group) => `${group}.NAME`)];

export function parseField(name: string): Field {
  const [, group = '', key = ''] = /^(\w+)\.([\p{L}\p{N}._/:-]+)$/u.exec(name) ?? [];
  const field = own(PLAIN, name) ?? own(KEYED, group)?.(key);
  if (field) return { name, ...field };
  // What follows an `=` may be a secret.
  throw invalid(`${quoted(String(name).split('=')[0])} is not a field. Use one of ${FIELD_NAMES.join(', ')}.`);
}

export function parseCondition(text: string): Condition {
  const [, name, not, wanted = ''] = /^([^=!]+)(!?)=(.*)$/s.exec(text) ?? [];
  if (!name) throw invalid('--where takes FIELD=VALUE or FIELD!=VALUE, and one was given with no field or no "=".');
  const field = parseField(name.trim());
  if (field.is === isAbbreviated && !new RegExp(`^([0-9a-f]{${SHORTEST_PREFIX},}(${DIRTY})?)?$`, 'i').test(wanted))
    throw invalid(
      `Compare ${field.name} with its first ${SHORTEST_PREFIX} hex digits or more, as \`status\` shows them.`,
    );
  return { field, wanted, negated: not === '!' };
}

/** A value with a masked part neither meets a condition nor fails it, whatever it is compared with. */
export function meets(instance: Listed, { field, wanted, negated }: Condition): boolean | 'masked' {
  const value = field.read(instance);
  if (holdsMasked(value)) return 'masked';
  return (value === null ? wanted === '' : field.is(value, wanted)) !== negated;
}

/** The same text for values that are to be counted together. */
export const keyOfValue = (value: ShownValue): string => (value === null ? '' : `=${textOfValue(value)}`);

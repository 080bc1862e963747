import { parseDuration } from '../../model/duration.js';
import { TempehError } from '../../model/errors.js';
import {
  checkAddressOf,
  SETTINGS,
  type Setting,
  type SettingName,
  type SettingsOptions,
} from '../../model/instance-settings.js';
import { checkLabel, checkName, quoted } from '../../model/names.js';
import { settle } from '../files/conform.js';
import { providersFromTree } from '../files/providers.js';
import { Digits, Plain, type Tree } from '../files/tree.js';
import { nearest } from '../root/nearest.js';
import { Misplaced, type Place } from './source.js';

export type Reader<T> = (tree: Tree, place: Place) => T;

export const wrong = (place: Place, expected: string) =>
  new Misplaced(place, `${place.findLast((key) => typeof key === 'string')} must be ${expected}.`);

/** Gives a place to the error of a check that knows none. */
export function at<T>(place: Place, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof TempehError ? new Misplaced(place, error.message) : error;
  }
}

/** Unquoted `1.10` and `NO` stay as they were typed. */
export const text: Reader<string> = (tree, place) => {
  if (tree instanceof Plain || tree instanceof Digits) return tree.text;
  if (typeof tree === 'string' || typeof tree === 'boolean') return String(tree);
  throw wrong(place, tree === null ? 'given a value' : 'text');
};

export const filled: Reader<string> = (tree, place) => {
  const value = text(tree, place).trim();
  if (value === '') throw wrong(place, 'given a value');
  return value;
};

export const flag: Reader<boolean> = (tree, place) => {
  const value = tree instanceof Plain ? settle(tree.text, { kind: 'bool' }) : tree;
  if (typeof value !== 'boolean') throw wrong(place, 'true or false');
  return value;
};

export const count: Reader<number> = (tree, place) => {
  if (!/^\d{1,9}$/.test(text(tree, place))) throw wrong(place, 'a whole number');
  return Number(text(tree, place));
};

const checked =
  (check: (value: string) => unknown): Reader<string> =>
  (tree, place) => {
    const value = text(tree, place);
    at(place, () => check(value));
    return value;
  };

export const oneOf =
  <T extends string>(...choices: T[]): Reader<T> =>
  (tree, place) => {
    if (!choices.includes(tree as T)) throw wrong(place, choices.join(' or '));
    return tree as T;
  };

const orNull =
  <T>(read: Reader<T>): Reader<T | null> =>
  (tree, place) =>
    tree === null ? null : read(tree, place);

export interface Placed<T> {
  value: T;
  place: Place;
}

/** One value stands for a list of one. */
export const listOf =
  <T>(read: Reader<T>): Reader<Placed<T>[]> =>
  (tree, place) => {
    if (!Array.isArray(tree)) return tree === null ? [] : [{ value: read(tree, place), place }];
    return tree.map((item, index) => ({ value: read(item, [...place, index]), place: [...place, index] }));
  };

export const mapOf =
  <T>(read: Reader<T>): Reader<Map<string, Placed<T>>> =>
  (tree, place) => {
    if (tree === null) return new Map();
    if (!(tree instanceof Map)) throw wrong(place, 'a map, written as NAME: VALUE');
    return new Map(
      [...tree].map(([key, item]) => [key, { value: read(item, [...place, key]), place: [...place, key] }]),
    );
  };

const label: Reader<string | null> = (tree, place) => {
  const value = orNull(text)(tree, place);
  at(place, () => checkLabel(String(place.at(-1)), value));
  return value;
};

const secret: Reader<string> = (tree, place) => {
  if (typeof tree === 'string' && /^(?:env|file):./.test(tree)) return tree;
  throw wrong(place, 'env:VAR or file:PATH, so that the secret stays out of the manifest');
};

const provider: Reader<string> = (tree, place) => {
  const key = String(place.at(-1));
  if (linkIn(tree)) throw new Misplaced(place, '$output works only in inputs. Pass the value through a variable.');
  return at(place, () => providersFromTree(new Map([[key, tree]]), 'providers')[key] as string);
};

function linkIn(tree: Tree): boolean {
  if (tree instanceof Map && tree.has('$output')) return true;
  return (tree instanceof Map || Array.isArray(tree)) && [...tree.values()].some(linkIn);
}

function readerOf(setting: Setting): Reader<unknown> {
  if (setting.type === 'flag') return flag;
  if (setting.type === 'choice') return oneOf(...setting.choices);
  if (setting.type === 'count') {
    return (tree, place) => {
      if (count(tree, place) > setting.most) throw wrong(place, `a whole number from 0 to ${setting.most}`);
      return count(tree, place);
    };
  }
  if (setting.type === 'addresses') {
    const list = listOf(checked((address) => checkAddressOf(setting, address)));
    return orNull((tree, place) => list(tree, place).map(({ value }) => value));
  }
  const check = setting.type === 'duration' ? parseDuration : checkName;
  return orNull(checked((value) => check(value, setting.what)));
}

const SETTING_KEYS = Object.fromEntries(SETTINGS.map(([name, setting]) => [name, readerOf(setting)])) as {
  [Name in SettingName]: Reader<Exclude<SettingsOptions[Name], undefined>>;
};

/** Every key of an instance, and of `defaults`. The JSON Schema has the same ones. */
export const ROW_KEYS = {
  module: filled,
  version: filled,
  engine: oneOf('tofu', 'terraform'),
  engineVersion: filled,
  ignoreBackend: flag,
  root: flag,
  include: listOf(filled),
  inputs: mapOf((tree) => tree),
  varFiles: listOf(filled),
  secrets: mapOf(secret),
  providers: mapOf(provider),
  providerFiles: listOf(filled),
  env: mapOf(text),
  plainEnv: mapOf(text),
  dependsOn: listOf(filled),
  labels: mapOf(label),
  ...SETTING_KEYS,
};

export type Fields = { [K in keyof typeof ROW_KEYS]?: ReturnType<(typeof ROW_KEYS)[K]> };

const OTHER_NAMES: Record<string, string> = {
  source: 'module',
  vars: 'inputs',
  variables: 'inputs',
  needs: 'dependsOn',
};

export function unknownKey(place: Place, known: string[]): Misplaced {
  const key = String(place.at(-1));
  const plain = key.toLowerCase().replace(/[-_ ]/g, '');
  const meant =
    known.find((one) => one.toLowerCase() === plain || one === OTHER_NAMES[plain]) ?? nearest(key, known, 3);
  const remedy = meant ? `Did you mean "${meant}"?` : `The keys here are ${known.join(', ')}.`;
  return new Misplaced(place, `${quoted(key)} is not a known key. ${remedy}`);
}

export function readFields(tree: Tree, place: Place): Fields {
  const fields = [...mapOf((item) => item)(tree, place)].map(([key, given]) => {
    if (!Object.hasOwn(ROW_KEYS, key)) throw unknownKey(given.place, Object.keys(ROW_KEYS));
    return [key, ROW_KEYS[key as keyof Fields](given.value, given.place)];
  });
  return Object.fromEntries(fields);
}

/** Maps merge by key, lists are joined, and any other value of the instance wins. */
export function withDefaults(defaults: Fields, own: Fields): Fields {
  const merged = Object.entries(own).map(([key, value]) => {
    const first: unknown = defaults[key as keyof Fields];
    if (first instanceof Map && value instanceof Map) return [key, new Map([...first, ...value])];
    return [key, Array.isArray(first) && Array.isArray(value) ? [...first, ...value] : value];
  });
  return { ...defaults, ...Object.fromEntries(merged) };
}

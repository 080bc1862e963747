import { each } from '../../model/each.js';
import type { Link, Template } from '../../model/fleet/links.js';
import { inOrder } from '../../model/fleet/order.js';
import type { PaceOptions } from '../../model/fleet/pace.js';
import { checkName, quoted } from '../../model/names.js';
import type { InputValue } from '../../model/spec.js';
import { Digits, type Tree } from '../files/tree.js';
import { inputFromTree } from '../files/values.js';
import { findImports, readManifestFile } from './imports.js';
import { readPace } from './pace.js';
import {
  at,
  type Fields,
  filled,
  listOf,
  mapOf,
  type Placed,
  readFields,
  text,
  unknownKey,
  withDefaults,
} from './row.js';
import { locate, Misplaced, type Place } from './source.js';

export const TOP_KEYS = ['$schema', 'name', 'imports', 'rollout', 'defaults', 'instances'];
const IMPORTED_KEYS = ['$schema', 'defaults', 'instances'];
/** Marks where an output goes. JSON text never holds this character unescaped. */
const HOLE = '\0';

/** One instance of a manifest, with the defaults merged in. Its paths are still as they were written. */
export interface Row extends Fields {
  name: string;
  module: string;
  place: Place;
  /** Where one of its single values was set: in the row, or in some defaults. */
  placeOf(key: keyof Fields): Place;
  values: Map<string, Placed<InputValue>>;
  templates: Map<string, Placed<Template>>;
  links: Placed<Link>[];
  needs: string[];
}

export interface Manifest {
  name: string | undefined;
  /** Each comes after those that it needs. It may also need instances that the manifest does not list. */
  rows: Row[];
  pace: PaceOptions;
}

/** The fields at one place: a row, or a file's defaults. */
type Layer = Placed<Fields>;

/** Reads a manifest and hands it to `use`. A `Misplaced` from either becomes an error with the file and line. */
export async function withManifest<T>(path: string, use: (manifest: Manifest) => T | Promise<T>): Promise<T> {
  try {
    return await use(await readManifest(path));
  } catch (error) {
    throw error instanceof Misplaced ? await locate(error) : error;
  }
}

async function readManifest(path: string): Promise<Manifest> {
  const document = await readManifestFile(path);
  checkKeys(path, document, TOP_KEYS);
  const get = (key: string): [Tree, Place] => [document.get(key) ?? null, [path, key]];
  const name = document.has('name')
    ? at([path, 'name'], () => checkName(text(...get('name')), 'manifest name'))
    : undefined;
  const pace = readPace(...get('rollout'));
  const own = readRows(path, document, []);
  const imported = await each(await findImports(path, listOf(filled)(...get('imports'))), async (file) => {
    const more = await readManifestFile(file);
    checkKeys(file, more, IMPORTED_KEYS);
    return readRows(file, more, own.defaults).rows;
  });

  const rows = new Map<string, Row>();
  for (const row of [...own.rows, ...imported.flat()]) {
    const first = rows.get(row.name)?.place[0];
    if (first) throw new Misplaced(row.place, `the instance ${quoted(row.name)} is listed in ${first} too. Keep one.`);
    rows.set(row.name, row);
  }
  refuseCycle([...rows.values()]);
  return { name, pace, rows: inOrder([...rows.values()]).ordered.map((row) => rows.get(row.name) as Row) };
}

function checkKeys(file: string, document: Map<string, Tree>, known: string[]): void {
  // Keys that begin with `x-` are a place for anchors, as in Compose files.
  const stray = [...document.keys()].find((key) => !known.includes(key) && !key.startsWith('x-'));
  if (stray !== undefined && TOP_KEYS.includes(stray))
    throw new Misplaced(
      [file, stray],
      `an imported file holds only defaults and instances. Move "${stray}" to the manifest.`,
    );
  if (stray !== undefined) throw unknownKey([file, stray], known);
  if (!document.has('instances') && !document.has('imports'))
    throw new Misplaced([file], 'it has no "instances". List each under that key, by name.');
}

/** One file's rows. Its defaults lie over those that it `inherits`. */
function readRows(file: string, document: Map<string, Tree>, inherits: Layer[]) {
  const place: Place = [file, 'defaults'];
  const defaults = [...inherits, { value: readFields(document.get('defaults') ?? null, place), place }];
  const instances = mapOf(readFields)(document.get('instances') ?? null, [file, 'instances']);
  return { defaults, rows: [...instances].map(([name, own]) => readRow(name, defaults, own)) };
}

/** `outside` has what instances beyond the manifest depend on. */
export function refuseCycle(rows: Row[], outside: { name: string; needs: string[] }[] = []): void {
  const { cycle } = inOrder([...rows, ...outside]);
  if (!cycle) return;
  const placeOfStep = (from: string, index: number) => {
    const row = rows.find(({ name }) => name === from);
    return (row && references(row).find(({ value }) => value === cycle[index + 1])?.place) ?? [];
  };
  const place = cycle.map(placeOfStep).findLast((found): found is Place => found.length > 0);
  // One among other manifests' instances alone is theirs to mend.
  if (!place) return;
  const shown = cycle.length > 12 ? [...cycle.slice(0, 6), '...', ...cycle.slice(-5)] : cycle;
  throw new Misplaced(place, `the dependencies form a cycle: ${shown.join(' -> ')}. Remove one of them.`);
}

export function references({ dependsOn = [], links }: Pick<Row, 'dependsOn' | 'links'>): Placed<string>[] {
  return [...dependsOn, ...links.map(({ value, place }) => ({ value: value.instance, place }))];
}

function readRow(name: string, defaults: Layer[], row: Layer): Row {
  const { place } = row;
  at(place, () => checkName(name));
  const layers = [...defaults, row];
  const inherited = defaults.map(({ value }) => value).reduce(withDefaults);
  // A dependency that all share cannot bind the instance that it names.
  const shared = { ...inherited, dependsOn: inherited.dependsOn?.filter(({ value }) => value !== name) ?? [] };
  const fields = withDefaults(shared, row.value);
  /** The innermost layer that gives a variable decides whether it is an input or a secret. */
  const giverOf = (key: string) => layers.findLast(({ value }) => value.inputs?.has(key) || value.secrets?.has(key));
  const { module } = fields;
  if (module === undefined) throw new Misplaced(place, `${name} has no module. Give it one, or put one in defaults.`);
  const values: Row['values'] = new Map();
  const templates: Row['templates'] = new Map();
  const links: Placed<Link>[] = [];
  for (const [key, input] of fields.inputs ?? []) {
    if (row.value.inputs?.has(key) && row.value.secrets?.has(key)) {
      throw new Misplaced(input.place, `${key} is in both inputs and secrets. Keep one.`);
    }
    if (giverOf(key)?.value.secrets?.has(key)) continue;
    const found: Placed<Link>[] = [];
    const value = inputFromTree(withHoles(input.value, input.place, found));
    if (found.length === 0) values.set(key, { ...input, value });
    else templates.set(key, { ...input, value: templateOf(value, found) });
    links.push(...found);
  }
  const secrets = new Map([...(fields.secrets ?? [])].filter(([key]) => giverOf(key)?.value.secrets?.has(key)));
  const needs = [...new Set(references({ ...fields, links }).map(({ value }) => value))];
  const placeOf = (key: keyof Fields): Place => {
    const layer = layers.findLast(({ value }) => key in value);
    return layer ? [...layer.place, key] : place;
  };
  return { ...fields, name, module, secrets, place, placeOf, values, templates, links, needs };
}

function withHoles(tree: Tree, place: Place, found: Placed<Link>[]): Tree {
  if (Array.isArray(tree)) return tree.map((item, index) => withHoles(item, [...place, index], found));
  if (!(tree instanceof Map)) return tree;
  if (tree.has('$env')) {
    throw new Misplaced(
      [...place, '$env'],
      '$env works only in providers. Put the input in secrets, as NAME: env:VAR.',
    );
  }
  if (!tree.has('$output')) {
    const typo = [...tree.keys()].find((key) => /^\$outputs?(?:$|[:\s])/i.test(key));
    if (typo) throw new Misplaced([...place, typo], 'write an output as { $output: INSTANCE.OUTPUT }.');
    return new Map([...tree].map(([key, item]) => [key, withHoles(item, [...place, key], found)]));
  }
  const target = tree.get('$output') ?? null;
  const where: Place = [...place, '$output'];
  const [, instance, output] = /^(.+)\.([\p{L}_][\p{L}\p{N}_-]*)$/u.exec(text(target, where)) ?? [];
  if (tree.size > 1 || !instance || !output) {
    throw new Misplaced(
      where,
      '$output must stand alone and name an instance and its output, as in { $output: network.id }.',
    );
  }
  found.push({ value: { instance, output }, place: where });
  return new Digits(HOLE);
}

function templateOf(value: InputValue, links: Placed<Link>[]): Template {
  const texts = (Object.values(value)[0] as string).split(HOLE);
  const parts = texts.flatMap((part, index) => [part, links[index]?.value ?? '']).filter((part) => part !== '');
  return { syntax: 'yaml' in value ? 'yaml' : 'json', parts };
}

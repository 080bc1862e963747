import { dirname, resolve } from 'node:path';
import { invalid, type TempehError } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { faultIn, lineAt, readText } from '../files/text.js';
import { SetTwice } from '../files/tree.js';

/** A file of the manifest, and the keys that lead from its top to a value. */
export type Place = [file: string, ...keys: (string | number)[]];

/** Where a path that is written at this place starts from. */
export const folderOf = ([file]: Place): string => dirname(resolve(file));

/** A fault whose line is yet to be found. Values carry no lines, so that a sound manifest is parsed only once. */
export class Misplaced extends Error {
  constructor(
    readonly place: Place,
    message: string,
  ) {
    super(message);
  }
}

async function outline(path: string) {
  const yaml = await import('yaml');
  const text = (await readText(path, { limit: LIMITS.inputBytes, what: 'manifest' })).replace(/^\t+/gm, (tabs) =>
    '  '.repeat(tabs.length),
  );
  const document = yaml.parseDocument(text, { schema: 'failsafe', uniqueKeys: false });
  const resolved = (node: unknown) => (yaml.isAlias(node) ? node.resolve(document) : node);
  /** The entries of a map or list, with merged ones last. */
  const entriesOf = (given: unknown): { key: string; offset: number; value: unknown }[] => {
    const node = resolved(given);
    const offsetOf = (item: unknown) => (yaml.isNode(item) ? (item.range?.[0] ?? 0) : 0);
    if (yaml.isSeq(node)) return node.items.map((value, key) => ({ key: String(key), offset: offsetOf(value), value }));
    if (!yaml.isMap(node)) return [];
    const own = node.items.map(({ key, value }) => ({ key: String(key), offset: offsetOf(key), value }));
    const merged = own.filter(({ key }) => key === '<<').map(({ value }) => resolved(value));
    return [...own, ...merged.flatMap((value) => (yaml.isSeq(value) ? value.items : [value])).flatMap(entriesOf)];
  };
  return { text, root: document.contents, entriesOf };
}

/** The error for a fault, at the line of its place or of the nearest key above it. */
export async function locate({ place: [path, ...keys], message }: Misplaced): Promise<TempehError> {
  const source = await outline(path).catch(() => undefined);
  if (!source?.root) return invalid(`${path}: ${message}`);
  let [node, offset]: [unknown, number] = [source.root, 0];
  for (const step of keys) {
    const entry = source.entriesOf(node).find(({ key }) => key === String(step));
    if (!entry) break;
    [node, offset] = [entry.value, entry.offset];
  }
  return faultIn(path)(lineAt(source.text, offset), message);
}

/** The file readers name no nested key, since it may be part of a secret. An instance's name is none. */
export async function nameDuplicate(path: string, error: TempehError): Promise<TempehError> {
  if (!(error instanceof SetTwice) || error.key !== undefined) return error;
  const { line, firstLine } = error;
  const source = await outline(path).catch(() => undefined);
  if (!source) return error;
  const instances = source.entriesOf(source.entriesOf(source.root).find(({ key }) => key === 'instances')?.value);
  const seen = new Set<string>();
  const twice = instances.find(({ key }) => seen.has(key) || !seen.add(key));
  if (!twice || lineAt(source.text, twice.offset) !== line) return error;
  const name = JSON.stringify(twice.key);
  return faultIn(path)(line, `the instance ${name} is listed twice, first on line ${firstLine}. Keep one.`);
}

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { type Edition, LATEST_EDITION } from '../../model/edition.js';
import type { EngineName } from '../../model/spec.js';
import { parseHclFile } from '../files/hcl.js';
import { notJson } from '../files/json.js';
import { decodeEngineFile, faultIn } from '../files/text.js';
import { repeatedKeys } from '../json-reader.js';
import { filesInEffect } from './config-files.js';
import { type ConfigFile, extractFacts, type FolderFacts } from './extract.js';

/** Entries hold variables' defaults, which may be secret. */
export interface FactsCache {
  get(key: string): Promise<string | undefined>;
  set(key: string, value: string): Promise<void>;
}

/** Raise this whenever the same files would give other facts. */
const EXTRACTOR_VERSION = 3;

/** Reads the configuration among one folder's files, or gives undefined if there is none. `dir` is for errors. */
export async function readFolder(
  dir: string,
  contents: Map<string, Uint8Array>,
  { engine, edition = LATEST_EDITION, cache }: { engine: EngineName; edition?: Edition; cache?: FactsCache },
): Promise<FolderFacts | undefined> {
  const files = filesInEffect([...contents.keys()], engine).map((name) => ({
    name,
    bytes: contents.get(name) ?? new Uint8Array(),
  }));
  if (files.length === 0) return undefined;

  const hash = createHash('sha256').update(`${EXTRACTOR_VERSION}.${edition}`);
  for (const { name, bytes } of files) hash.update(`\0${name}\0${bytes.length}\0`).update(bytes);
  const key = hash.digest('hex');
  const cached = await cache?.get(key);
  if (cached !== undefined) return JSON.parse(cached) as FolderFacts;

  const parsed: ConfigFile[] = [];
  for (const { name, bytes } of files)
    parsed.push({ name, config: await parseConfig(join(dir, name), bytes, edition) });
  const json = JSON.stringify(extractFacts(parsed));
  await cache?.set(key, json);
  return JSON.parse(json) as FolderFacts;
}

export async function parseConfig(path: string, bytes: Uint8Array, edition = LATEST_EDITION): Promise<unknown> {
  const text = decodeEngineFile(bytes, path);
  if (!path.endsWith('.json')) return parseHclFile(text, faultIn(path));
  try {
    const config: unknown = JSON.parse(text);
    return edition > 1 && !repeatedKeys(text).next().done ? await withRepeatedBlocks(text) : config;
  } catch {
    throw await notJson(text, faultIn(path));
  }
}

/** To the engine a repeated key is one more block, as in a list of them. `JSON.parse` keeps only the last. */
async function withRepeatedBlocks(json: string): Promise<unknown> {
  const { parse } = await import('lossless-json');
  return parse(json, null, {
    parseNumber: Number,
    onDuplicateKey: ({ oldValue, newValue }) => [oldValue, newValue].flat(),
  });
}

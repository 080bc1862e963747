import type { ArchiveEntry } from '../model/spec.js';
import { textOf } from '../model/text.js';
import { packArchive, unpackArchive } from './archive.js';
import { LOCK_FILE, parseLockFile } from './lock-file.js';

export const MODULES_DIR = '.terraform/modules';
export const MODULES_MANIFEST = `${MODULES_DIR}/modules.json`;
const ORIGIN_FILE = 'origin.json';

/** One module call in the engine's manifest. The root's `Key` is empty, and `Dir` is relative to the root. */
export interface ModuleRecord {
  Key: string;
  Source: string;
  Version?: string;
  Dir: string;
}

export interface PinsOrigin {
  /** Where the providers were installed, such as `linux_amd64`. */
  platform?: string;
  /** A digest of the root module's own lock file at the time. */
  ownLock?: string;
}

/** Exactly which providers and modules an instance runs with. */
export interface Pins {
  lock: string;
  /** The contents of `MODULES_DIR`, with paths relative to the root module. */
  modules: ArchiveEntry[];
  origin: PinsOrigin;
}

export function packPins({ lock, modules, origin }: Pins): Uint8Array {
  return packArchive([textEntry(LOCK_FILE, lock), textEntry(ORIGIN_FILE, JSON.stringify(origin)), ...modules]);
}

export function unpackPins(pins: Uint8Array): Pins {
  const entries = unpackArchive(pins);
  return {
    lock: textAt(entries, LOCK_FILE) ?? '',
    modules: entries.filter(({ path }) => path.startsWith(`${MODULES_DIR}/`)),
    origin: JSON.parse(textAt(entries, ORIGIN_FILE) ?? '{}') as PinsOrigin,
  };
}

/** Pins that hold only provider versions, for an init to start from. */
export function pinsFromLock(lockText: string): Uint8Array {
  return packPins({ lock: lockText, modules: [], origin: {} });
}

/** Versions by provider address, and by `module KEY` for modules from a registry. */
export function pinnedVersions(pins: Uint8Array): Record<string, string> {
  const { lock, modules } = unpackPins(pins);
  const versions = Object.fromEntries(parseLockFile(lock).map(({ address, version }) => [address, version]));
  for (const { Key, Version } of parseManifest(textAt(modules, MODULES_MANIFEST))) {
    if (Version) versions[`module ${Key}`] = Version;
  }
  return versions;
}

/** How many module calls the configuration had, at any depth. */
export function countCalls(pins: Uint8Array): number {
  return parseManifest(textAt(unpackPins(pins).modules, MODULES_MANIFEST)).filter(({ Key }) => Key !== '').length;
}

/** The lock file and the downloaded modules, as they would sit in a root module's folder. */
export function pinnedFiles(pins: Uint8Array): ArchiveEntry[] {
  const { lock, modules } = unpackPins(pins);
  return lock === '' ? modules : [textEntry(LOCK_FILE, lock), ...modules];
}

export function parseManifest(text: string | undefined): ModuleRecord[] {
  return (JSON.parse(text || '{}') as { Modules?: ModuleRecord[] | null }).Modules ?? [];
}

export function manifestEntry(records: ModuleRecord[]): ArchiveEntry {
  return textEntry(MODULES_MANIFEST, JSON.stringify({ Modules: records }));
}

function textEntry(path: string, text: string): ArchiveEntry {
  return { path, mode: 0o644, content: Buffer.from(text) };
}

function textAt(entries: ArchiveEntry[], path: string): string | undefined {
  const content = entries.find((entry) => entry.path === path)?.content;
  return content && textOf(content);
}

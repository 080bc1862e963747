import { type BigIntStats, lstatSync, readdirSync } from 'node:fs';
import { readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { packArchive } from '../formats/archive.js';
import { invalid } from '../model/errors.js';
import { LIMITS, mebibytes } from '../model/limits.js';
import type { ArchiveEntry } from '../model/spec.js';
import { isClaimFile } from './workdir.js';

/** What a workdir held before the module ran: a signature for each path. */
export type Baseline = Record<string, string>;

const ENGINES_OWN =
  /(^|\/)(\.terraform\/(providers|terraform\.tfstate)|\.terraform\.lock\.hcl|errored\.tfstate|crash\.log)$/;

function* walk(root: string, folder = ''): Generator<[string, BigIntStats]> {
  for (const name of readdirSync(join(root, folder))) {
    const path = folder ? `${folder}/${name}` : name;
    const stats = lstatSync(join(root, path), { bigint: true, throwIfNoEntry: false });
    if (!stats || isClaimFile(path) || ENGINES_OWN.test(path)) continue;
    yield [path, stats];
    if (stats.isDirectory()) yield* walk(root, path);
  }
}

const signatureOf = (stats: BigIntStats) =>
  stats.isDirectory() ? 'folder' : `${stats.size} ${stats.mtimeNs} ${stats.mode}`;

export function takeBaseline(workdir: string): Baseline {
  return Object.fromEntries([...walk(workdir)].map(([path, stats]) => [path, signatureOf(stats)]));
}

/** An archive of the files that the module has made or changed, with their modes and exact times. */
export async function collectWrittenFiles(workdir: string, baseline: Baseline): Promise<Uint8Array> {
  const written = [...walk(workdir)].filter(([path, stats]) => baseline[path] !== signatureOf(stats));
  const size = written.reduce((sum, [, stats]) => sum + (stats.isFile() ? Number(stats.size) : 0), 0);
  if (size > LIMITS.keptFileBytes || written.length > LIMITS.moduleFiles) {
    throw invalid(
      `The module wrote ${written.length} files of ${mebibytes(size)} in its workdir, and Tempeh keeps ` +
        `${LIMITS.moduleFiles} files of ${mebibytes(LIMITS.keptFileBytes)} at most. Have it write them elsewhere.`,
    );
  }
  const entries: ArchiveEntry[] = [];
  for (const [path, stats] of written) {
    const [file, mode] = [join(workdir, path), Number(stats.mode) & 0o777];
    if (stats.isDirectory()) entries.push({ path, mode });
    else if (stats.isSymbolicLink()) entries.push({ path, mode, link: await readlink(file) });
    else if (stats.isFile())
      entries.push({ path, mode, content: await readFile(file), mtimeNs: String(stats.mtimeNs) });
  }
  return packArchive(entries);
}

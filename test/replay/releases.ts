import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';

// What `scripts/record-*.mjs` recorded of each release. Every later one must cope with all of it.

const FOLDER = fileURLToPath(new URL('../fixtures/releases', import.meta.url));

export const RELEASES = readdirSync(FOLDER);

export function recorded<T>(release: string, file: string): T {
  const bytes = readFileSync(join(FOLDER, release, file));
  return JSON.parse((file.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString());
}

import { gunzipSync } from 'node:zlib';
import { unzipSync } from 'fflate';

const BLOCK = 512;

/** One file from the top of a `.zip` or `.tar.gz` archive. Nothing else is unpacked, so no path in it is trusted. */
export function extractFile(archive: Uint8Array, format: 'zip' | 'tar.gz', name: string): Uint8Array | undefined {
  if (format === 'zip') return unzipSync(archive, { filter: (file) => file.name === name })[name];
  const tar = gunzipSync(archive);
  const field = (start: number, length: number) => tar.toString('latin1', start, start + length).split('\0')[0] ?? '';
  for (let at = 0; at + BLOCK <= tar.length && tar[at] !== 0; ) {
    const size = Number.parseInt(field(at + 124, 12), 8);
    const isFile = ['', '0'].includes(field(at + 156, 1));
    if (isFile && [name, `./${name}`].includes(field(at, 100))) return tar.subarray(at + BLOCK, at + BLOCK + size);
    at += BLOCK + Math.ceil(size / BLOCK) * BLOCK;
  }
  return undefined;
}

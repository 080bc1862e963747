import { createHash } from 'node:crypto';
import { errnoOf, messageOf } from '../../model/errors.js';
import { proxyAdvice } from '../../model/http-proxy.js';
import { type Fetcher, openFetcher } from '../../service/fetch.js';
import { extractFile } from './archive.js';
import type { Release } from './pins.js';

/** A slow link may take as long as it needs, so long as bytes keep coming. */
const STALL_MS = 30_000;
/** Several times the largest release. */
const LARGEST_BYTES = 512 * 1024 * 1024;

/** The program `name` from a release's archive, which is opened only if it has the pinned checksum. */
export async function downloadProgram(release: Release, name: string, env = process.env): Promise<Uint8Array> {
  const archive = await download(release.url, env).catch((error) => {
    throw new Error(`${release.url} could not be downloaded: ${messageOf(error)}`);
  });
  const sha256 = createHash('sha256').update(archive).digest('hex');
  if (sha256 !== release.sha256) {
    throw new Error(`${release.url} has the checksum ${sha256}, not the pinned ${release.sha256}, and was discarded`);
  }
  const program = extractFile(archive, release.url.endsWith('.zip') ? 'zip' : 'tar.gz', name);
  if (!program) throw new Error(`${release.url} holds no file named ${name}`);
  return program;
}

/** It follows the proxy variables of `env`. */
export async function download(url: string, env = process.env): Promise<Buffer> {
  const fetcher = await openFetcher(env);
  try {
    return await receive(url, fetcher);
  } catch (error) {
    const way = fetcher.latest;
    // The caller ends the sentence.
    const advice = way ? `. ${proxyAdvice(way.proxy, way.host)}` : '';
    throw new Error(`${firstCauseOf(error)}${advice}`.replace(/\.$/, ''));
  } finally {
    await fetcher.close();
  }
}

/** `fetch` says only that it failed, and wraps the reason once or twice. */
function firstCauseOf(error: unknown): string {
  return error instanceof Error && error.cause ? firstCauseOf(error.cause) : messageOf(error) || (errnoOf(error) ?? '');
}

async function receive(url: string, { fetch }: Fetcher): Promise<Buffer> {
  const abort = new AbortController();
  const stall = setTimeout(() => abort.abort(new Error('the server stopped sending')), STALL_MS);
  try {
    const response = await fetch(url, { signal: abort.signal });
    if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body) {
      size += chunk.length;
      if (size > LARGEST_BYTES) throw new Error('it is far larger than the release');
      chunks.push(chunk);
      stall.refresh();
    }
    return Buffer.concat(chunks);
  } finally {
    clearTimeout(stall);
    abort.abort();
  }
}

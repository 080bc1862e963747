import { messageOf } from '../../model/errors.js';
import type { EngineName } from '../../model/spec.js';
import { download } from './download.js';
import type { Release } from './pins.js';

/** The folder in which a maker publishes the files of one version. */
export type Publisher = (version: string) => string;

export const PUBLISHERS: Record<EngineName, Publisher> = {
  tofu: (version) => `https://github.com/opentofu/opentofu/releases/download/v${version}`,
  terraform: (version) => `https://releases.hashicorp.com/terraform/${version}`,
};

/**
 * This platform's archive of a release, with the checksum that is published beside it. Both come from one server, so
 * the checksum shows that a download is whole, and not that the server is honest.
 */
export async function publishedRelease(
  name: EngineName,
  version: string,
  folder: string,
  env?: NodeJS.ProcessEnv,
): Promise<Release> {
  const list = `${folder}/${name}_${version}_SHA256SUMS`;
  const sums = await download(list, env).catch((error) => {
    throw new Error(`${list} could not be downloaded: ${messageOf((error as Error).cause ?? error)}`);
  });
  const file = `${name}_${version}_${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}.zip`;
  const sha256 = [...sums.toString().matchAll(/^([0-9a-f]{64}) [ *](\S+)\r?$/gm)].find((line) => line[2] === file)?.[1];
  if (!sha256) throw new Error(`${list} does not list ${file}`);
  return { url: `${folder}/${file}`, sha256 };
}

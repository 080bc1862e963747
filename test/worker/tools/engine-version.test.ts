import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { expect, onTestFinished, test } from 'vitest';
import { readSettings } from '../../../src/model/settings.js';
import { findEngineVersion } from '../../../src/worker/tools/engine-version.js';
import { PINS } from '../../../src/worker/tools/pins.js';
import { olderEngine, scratch, tools } from '../../support/tools.js';

const VERSION = '1.9.1';
const FILE = `tofu_${VERSION}_${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}.zip`;
const SUMS = `tofu_${VERSION}_SHA256SUMS`;

/** It runs the real program, and is far smaller. */
const launcher = (program: string) => `#!/bin/sh\nexec "${program}" "$@"\n`;
const archiveOf = (program: string) => zipSync({ tofu: Buffer.from(launcher(program)) });
const sha256 = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');
const release = (archive: Uint8Array, listed = archive) => ({
  [FILE]: archive,
  [SUMS]: `${'0'.repeat(64)}  ${FILE}.sig\n${sha256(listed)}  ${FILE}\n`,
});
const genuine = archiveOf(olderEngine('tofu', VERSION));

/** A machine with only `bin` on PATH, and a maker on loopback who has published `files` for one version. */
async function machine(files: Record<string, Uint8Array | string>, bin = scratch()) {
  const asked: string[] = [];
  const server = createServer(({ url = '' }, response) => {
    const [, version, file = ''] = url.split('/');
    asked.push(file);
    const content = version === VERSION ? files[file] : undefined;
    response.writeHead(content ? 200 : 404).end(content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const publisher = (version: string) => `http://127.0.0.1:${(server.address() as AddressInfo).port}/${version}`;
  const settings = readSettings({ TEMPEH_HOME: scratch(), PATH: bin });
  const notices: string[] = [];
  return {
    asked,
    notices,
    publisher,
    target: join(settings.home, 'tools', `tofu-${VERSION}`, 'tofu'),
    installed: () => readdirSync(join(settings.home, 'tools')),
    find: (version = VERSION, pin = { ...PINS.tofu, releases: {} }) =>
      findEngineVersion({ name: 'tofu', version }, settings, (text) => notices.push(text), { pin, publisher }),
  };
}

test('the engine on PATH is used if it is exactly that version', async () => {
  const { find, asked } = await machine({}, dirname(olderEngine('tofu', VERSION)));
  expect(await find()).toBe(olderEngine('tofu', VERSION));
  expect(asked).toEqual([]);
});

test('another version is installed once, however many ask, and announced', async () => {
  const { find, asked, target, notices } = await machine(release(genuine), dirname(tools.tofu));
  expect([...(await Promise.all([find(), find(), find()])), await find()]).toEqual(Array(4).fill(target));
  expect(asked).toEqual([SUMS, FILE]);
  expect(notices).toEqual([expect.stringContaining(`Installing OpenTofu ${VERSION}`)]);
});

test.each([
  ['is not the one listed', release(archiveOf('/bin/true'), genuine), 'has the checksum'],
  ['is not listed', { [FILE]: genuine, [SUMS]: 'nothing' }, `does not list ${FILE}`],
  ['holds another version', release(archiveOf(tools.tofu)), 'its program reports 1.11.5'],
  ['does not exist', {}, /answered 404.*Check that there is such a version/],
])('a release that %s is refused and leaves nothing', async (_, files, error) => {
  const { find, installed } = await machine(files);
  await expect(find()).rejects.toThrow(error);
  expect(installed()).toEqual([]);
});

test('a pinned checksum counts, whatever the maker lists', async () => {
  const { find, asked, publisher } = await machine(release(genuine));
  const pinned = { url: `${publisher(VERSION)}/${FILE}`, sha256: sha256(Buffer.from('another')) };
  const pin = { ...PINS.tofu, version: VERSION, releases: { [`${process.platform}-${process.arch}`]: pinned } };
  await expect(find(VERSION, pin)).rejects.toThrow(pinned.sha256);
  expect(asked).toEqual([FILE]);
});

test('conda comes first, and its program is verified too', async () => {
  const bin = scratch();
  const script = `#!/bin/sh\nPATH=/bin:/usr/bin\necho "$@" > "$0.args"; mkdir -p "$5/bin"; cp "$0.gives" "$5/bin/tofu"`;
  writeFileSync(join(bin, 'micromamba'), script, { mode: 0o755 });
  writeFileSync(join(bin, 'micromamba.gives'), launcher(tools.tofu));
  const { find, target } = await machine({}, bin);
  await expect(find()).rejects.toThrow('its program reports 1.11.5');

  writeFileSync(join(bin, 'micromamba.gives'), launcher(olderEngine('tofu', VERSION)));
  expect(await find()).toBe(target);
  expect(readFileSync(join(bin, 'micromamba.args'), 'utf8')).toContain(`conda-forge opentofu=${VERSION}`);
});

test('an installed copy that has been replaced is not run as that version', async () => {
  const { find } = await machine(release(genuine));
  writeFileSync(await find(), launcher(tools.tofu));
  await expect(find()).rejects.toThrow(`is not OpenTofu ${VERSION}. Remove it`);
});

test.each([
  ['1.5.0', 'OpenTofu 1.5.0 is too old'],
  ['../1.9.1', 'must be exact'],
])('%s is refused before anything is fetched', async (version, error) => {
  const { find, asked } = await machine({});
  await expect(find(version)).rejects.toThrow(error);
  expect(asked).toEqual([]);
});

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { expect, onTestFinished, test } from 'vitest';
import { readSettings } from '../../../src/model/settings.js';
import { findTool } from '../../../src/worker/tools/find.js';
import { PINS, type Pin } from '../../../src/worker/tools/pins.js';
import { scratch, tools } from '../../support/tools.js';

const PROGRAM = '#!/bin/sh\necho installed\n';
const zip = () => zipSync({ LICENSE: Buffer.from('text'), tofu: Buffer.from(PROGRAM) });

function tarball(): Uint8Array {
  const dir = scratch();
  writeFileSync(join(dir, 'LICENSE'), 'text'.repeat(300));
  writeFileSync(join(dir, 'tofu'), PROGRAM);
  return execFileSync('tar', ['-czf', '-', '-C', dir, 'LICENSE', 'tofu']);
}

/** Redirects once, as the makers' release pages do. */
async function publish(file: string, archive: Uint8Array, served = archive) {
  const downloads: string[] = [];
  const server = createServer((request, response) => {
    if (request.url !== '/asset') return response.writeHead(302, { location: '/asset' }).end();
    downloads.push(file);
    response.end(served);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${file}`;
  const sha256 = createHash('sha256').update(archive).digest('hex');
  const pin: Pin = { ...PINS.tofu, releases: { [`${process.platform}-${process.arch}`]: { url, sha256 } } };
  return { pin, downloads };
}

/** A machine with nothing on PATH but, perhaps, a micromamba that runs the given script. */
function machine(micromamba?: string) {
  const bin = scratch();
  if (micromamba)
    writeFileSync(join(bin, 'micromamba'), `#!/bin/sh\nPATH=/bin:/usr/bin\n${micromamba}`, { mode: 0o755 });
  const notices: string[] = [];
  const notice = (text: string) => void notices.push(text);
  return { bin, notices, notice, settings: readSettings({ TEMPEH_HOME: scratch(), PATH: bin }) };
}

const run = (program: string) => execFileSync(program, { encoding: 'utf8' });

test('a program on PATH is used as it is', async () => {
  const settings = readSettings({ ...tools.env, TEMPEH_HOME: scratch() });
  expect(await findTool('tofu', settings, expect.unreachable)).toBe(tools.tofu);
  expect(readdirSync(settings.home)).toEqual([]);
});

test.each([
  ['tofu.zip', zip],
  ['tofu.tar.gz', tarball],
])('%s is downloaded once, however many ask, and announced', async (file, archive) => {
  const { pin, downloads } = await publish(file, archive());
  const { settings, notice, notices } = machine();
  const find = () => findTool('tofu', settings, notice, pin);
  const paths = [...(await Promise.all([find(), find(), find()])), await find()];
  expect(new Set(paths)).toEqual(new Set([join(settings.home, 'tools', `tofu-${pin.version}`, 'tofu')]));
  expect(run(await find())).toBe('installed\n');
  expect(downloads).toHaveLength(1);
  expect(notices).toEqual([expect.stringContaining(`Installing OpenTofu ${pin.version}`)]);
});

test('a download with another checksum is refused and leaves nothing', async () => {
  const { pin } = await publish('tofu.zip', zip(), zipSync({ tofu: Buffer.from('something else') }));
  const { settings, notice } = machine();
  await expect(findTool('tofu', settings, notice, pin)).rejects.toThrow('not the pinned');
  expect(readdirSync(join(settings.home, 'tools'))).toEqual([]);
});

test('conda comes before a download, with conda-forge as its only channel', async () => {
  const { pin, downloads } = await publish('tofu.zip', zip());
  const script = `echo "$@" > "$0.args"; mkdir -p "$5/bin"; printf '#!/bin/sh\\necho conda\\n' > "$5/bin/tofu"`;
  const { settings, notice, bin } = machine(script);
  expect(run(await findTool('tofu', settings, notice, pin))).toBe('conda\n');
  expect(readFileSync(join(bin, 'micromamba.args'), 'utf8')).toContain(
    `--override-channels --channel conda-forge opentofu=${pin.version}`,
  );
  expect(downloads).toEqual([]);
});

test('when conda fails, the download is tried', async () => {
  const { pin } = await publish('tofu.zip', zip());
  const { settings, notice } = machine('exit 1');
  expect(run(await findTool('tofu', settings, notice, pin))).toBe('installed\n');
});

test('with no conda and no pinned download, the error says how to install it', async () => {
  const { settings, notice } = machine();
  await expect(findTool('terraform', settings, notice)).rejects.toThrow(/no checked download.*micromamba/);
});

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Tempeh } from '../../../dist/index.js';
import { startWorker } from '../../../dist/worker/index.js';
import { heldModule, plainModule } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, until } from '../../support/world.js';

const API_KEY = 'the-api-key';
const closers: (() => void)[] = [];
afterAll(() => {
  for (const close of closers) close();
});

/** An authority, and certificates that it signed for a server and a client. */
function makeCertificates(): (file: string) => string {
  const cwd = scratch();
  const openssl = (args: string) => execFileSync('openssl', args.split(' '), { cwd, stdio: 'ignore' });
  const newKey = (name: string) => `-newkey rsa:2048 -nodes -keyout ${name}.key -subj /CN=${name}`;
  folderWith({ 'leaf.cnf': 'subjectAltName=DNS:temporal.test\nextendedKeyUsage=serverAuth,clientAuth\n' }, cwd);
  openssl(`req -x509 ${newKey('ca')} -days 2 -out ca.pem`);
  for (const name of ['server', 'client']) {
    openssl(`req ${newKey(name)} -out ${name}.csr`);
    openssl(`x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -CAcreateserial -extfile leaf.cnf -out ${name}.pem`);
  }
  return (file) => join(cwd, file);
}

/** Ends TLS before a Temporal, and lets through only calls with both a client certificate and the API key. */
async function startGate(address: string, path: (file: string) => string): Promise<string> {
  const upstream = connect(`http://${address}`).on('error', () => undefined);
  const [key, cert, ca] = ['server.key', 'server.pem', 'ca.pem'].map((file) => readFileSync(path(file)));
  const server = createSecureServer({ key, cert, ca, requestCert: true, rejectUnauthorized: true });
  server.on('stream', (near, headers) => {
    near.on('error', () => undefined);
    if (headers.authorization !== `Bearer ${API_KEY}` || upstream.destroyed) {
      return near.respond({ 'content-type': 'application/grpc', 'grpc-status': '16' }, { endStream: true });
    }
    const far = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => near.destroy());
    let trailers = {};
    far.on('trailers', (sent) => {
      trailers = sent;
    });
    far.on('response', (reply) => {
      if (near.destroyed) return;
      const endStream = 'grpc-status' in reply;
      near.respond(reply, { endStream, waitForTrailers: !endStream });
      if (!endStream) far.pipe(near.on('wantTrailers', () => near.sendTrailers(trailers)));
    });
    near.on('close', () => far.close(8)).pipe(far);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(
    () => server.close(),
    () => upstream.destroy(),
  );
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('a worker set up by variables and a client by profile meet over mTLS, with an API key and a namespace', async () => {
  const [world, path] = [await startWorld({ worker: false }), makeCertificates()];
  const namespace = { namespace: 'infra', workflowExecutionRetentionPeriod: { seconds: 86_400 } };
  await world.temporal.workflowService.registerNamespace(namespace);
  const address = await startGate(world.server.address, path);
  const variables = {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: 'infra',
    TEMPORAL_API_KEY: API_KEY,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: path('ca.pem'),
    TEMPORAL_TLS_CLIENT_CERT_PATH: path('client.pem'),
    TEMPORAL_TLS_CLIENT_KEY_PATH: path('client.key'),
  };
  await world.startWorker(variables);

  const config = folderWith({
    'temporal.toml': `[profile.prod]
      address = "${address}"
      namespace = "infra"
      api_key = "${API_KEY}"
      [profile.prod.tls]
      server_name = "temporal.test"
      server_ca_cert_path = "${path('ca.pem')}"
      client_cert_path = "${path('client.pem')}"
      client_key_path = "${path('client.key')}"`,
  });
  const env = {
    TEMPORAL_ADDRESS: '',
    TEMPORAL_NAMESPACE: '',
    TEMPORAL_PROFILE: 'prod',
    TEMPORAL_CONFIG_FILE: join(config, 'temporal.toml'),
  };
  const applied = await world.cli(['apply', 'secure', '--module', plainModule(), '--yes'], { env });
  expect(applied.exitCode, applied.all).toBe(0);

  const noCertificate = { ...variables, TEMPORAL_TLS_CLIENT_CERT_PATH: '', TEMPORAL_TLS_CLIENT_KEY_PATH: '' };
  const wrongKey = { ...variables, TEMPORAL_API_KEY: 'not-the-key' };
  const refresh = async (env: NodeJS.ProcessEnv) => {
    const tempeh = await Tempeh.connect({ env });
    await tempeh
      .instance('secure')
      .refresh()
      .finally(() => tempeh.close());
  };
  const work = async (env: NodeJS.ProcessEnv) => (await startWorker({ env, log: () => undefined })).stop();
  for (const [settings, words] of [
    [noCertificate, 'TLS settings'],
    [wrongKey, 'TEMPORAL_API_KEY'],
    [{ ...env, TEMPORAL_PROFILE: 'absent' }, 'absent'],
    [{ ...variables, TEMPORAL_NAMESPACE: 'absent' }, 'no namespace absent'],
  ] as const) {
    for (const attempt of [refresh, work]) {
      const message = await attempt({ ...world.env, ...settings }).then(
        () => 'It was let in.',
        (error) => error.message,
      );
      expect.soft(message, attempt.name).toContain(words);
      expect(message).not.toMatch(/the-api-key|not-the-key/);
    }
  }
});

test('on a new, empty Temporal every instance carries on from the store, one in mid-apply too', async () => {
  const [lost, module, held] = [await startWorld({ ownServer: true }), plainModule(), heldModule()];
  const settings = { labels: { tier: 'prod' }, protect: true };
  await Promise.all([
    lost.tempeh.instance('kept').apply({ module, settings }),
    lost.tempeh.instance('brief').apply({ module, settings: { ttl: '1d' } }),
    lost.tempeh.instance('busy').apply({ module: held.module, detach: true }),
  ]);
  const { planId } = await lost.tempeh.instance('kept').plan({ inputs: { value: 'two' } });
  await held.reached();
  await lost.tempeh.instance('brief').set({ ttl: '5s' });
  await lost.worker?.kill();
  await lost.server.stop();

  const { tempeh } = await startWorld({ env: { TEMPEH_HOME: lost.home } });
  held.release();
  const becomes = (name: string, status: string) =>
    until(`${name} is ${status}`, async () => (await tempeh.instance(name).status()).status === status);
  await Promise.all([becomes('busy', 'ready'), becomes('brief', 'destroyed')]);
  expect(held.runs()).toHaveLength(1);
  expect((await tempeh.instance('busy').state.show()).resources).toHaveLength(2);

  const kept = tempeh.instance('kept');
  expect((await kept.approve(planId as string)).outputs).toEqual({ value: 'two' });
  expect(await kept.status()).toMatchObject({ ...settings, stateVersion: 2 });
  await expect(kept.destroy()).rejects.toThrow('protect');
});

test('a backup that was copied beside running operations opens at the latest state that it holds', async () => {
  const [live, held, home] = [await startWorld(), heldModule(), scratch()];
  const copy = (part: string, filter = (_: string) => true) =>
    cpSync(join(live.home, part), join(home, part), { recursive: true, filter });
  const instance = live.tempeh.instance('copied');
  const applying = instance.apply({ module: held.module });
  await held.reached();
  copy('store/records');
  held.release();
  await applying;
  await instance.apply({ module: folderWith({ 'more.tf': 'resource "terraform_data" "more" {}' }, held.module) });
  copy('store', (path) => !path.includes('/records'));
  copy('key');

  const restored = (await startWorld({ env: { TEMPEH_HOME: home } })).tempeh.instance('copied');
  expect(await restored.apply()).toMatchObject({ plan: { changed: false }, stateVersion: 2 });
  expect((await restored.state.show()).resources).toHaveLength(3);
});

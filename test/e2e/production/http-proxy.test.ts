import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Tempeh } from '../../../dist/index.js';
import { generateKey } from '../../../dist/store/keys.js';
import { startDev } from '../../../dist/worker/dev.js';
import { listen, madeUpTls, PROXY_SECRET, startHttpProxy } from '../../support/http-proxy.js';
import { plainModule } from '../../support/modules.js';
import { startS3 } from '../../support/s3.js';
import { ENGINES, scratch, tools } from '../../support/tools.js';
import { folderWith, runCli, startWorld, until } from '../../support/world.js';

const portOf = (address: string) => address.split(':').at(-1) as string;

test('with every proxy variable set, the embedded server, `dev` and both engines stay on loopback', async () => {
  const proxy = await startHttpProxy();
  const names = ['http_proxy', 'https_proxy', 'all_proxy', 'grpc_proxy'].flatMap((name) => [name, name.toUpperCase()]);
  const proxied = Object.fromEntries(names.map((name) => [name, proxy.url]));
  const env = { ...tools.env, ...proxied, TEMPEH_HOME: scratch(), TEMPEH_IDLE_SECONDS: '5' };
  const succeeds = async (args: string[], more = {}) => {
    const { exitCode, all } = await runCli(args, { ...env, ...more });
    expect(exitCode, all).toBe(0);
  };
  const module = folderWith({ 'main.tf': 'resource "random_id" "a" { byte_length = 4 }' });
  for (const engine of ENGINES) {
    await succeeds(['apply', engine, '--module', module, '--engine', engine, '--yes']);
    await succeeds(['refresh', engine], { TEMPEH_PROVIDER_PROXY: 'off' });
  }
  const dev = await startDev({ env, port: 0, uiPort: 0, notice: () => undefined, log: () => undefined });
  onTestFinished(() => dev.stop());
  await succeeds(['doctor']);
  await succeeds(['destroy', 'tofu', '--yes']);
  expect(proxy.asked).toEqual([]);
});

test('a client, a worker and its supervisor reach Temporal, S3 and the webhook over TLS through the proxy', async () => {
  const [proxy, tls, world, s3] = [
    await startHttpProxy(),
    madeUpTls(),
    await startWorld({ worker: false }),
    await startS3(),
  ];
  onTestFinished(() => s3.stop());
  let notices = 0;
  const receiver = createServer((_request, response) => response.end(String(++notices)));
  const hosts = {
    temporal: `temporal.test.invalid:${await tls.before(portOf(world.server.address), 'h2')}`,
    s3: `s3.test.invalid:${await tls.before(portOf(s3.endpoint))}`,
    webhook: `chat.test.invalid:${await tls.before(await listen(receiver))}`,
  };
  const env = {
    ...s3.env,
    HTTPS_PROXY: proxy.url,
    NODE_EXTRA_CA_CERTS: tls.certificate,
    TEMPORAL_ADDRESS: hosts.temporal,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: tls.certificate,
    TEMPEH_STORE: `s3://${s3.bucket}/proxied`,
    TEMPEH_STORE_ENDPOINT: `https://${hosts.s3}`,
    TEMPEH_KEY: generateKey(),
    TEMPEH_WEBHOOK_URL: `https://${hosts.webhook}/hook`,
    TEMPEH_WEBHOOK_SECRET: 'signs',
  };
  const worker = await world.startWorker(env);
  const applied = await world.cli(['apply', 'far', '--module', plainModule(), '--yes'], { env });
  expect(applied.exitCode, applied.all).toBe(0);
  const failing = folderWith({
    'main.tf': 'resource "terraform_data" "a" {\n provisioner "local-exec" { command = "false" }\n}',
  });
  await world.cli(['apply', 'failing', '--module', failing, '--yes'], { env });
  await until('the webhook is told of the failure', () => notices > 0);
  const doctor = await world.cli(['doctor'], { env });
  expect(doctor.all).toContain(`through ${proxy.origin} (server 1.`);

  expect(new Set(proxy.asked)).toEqual(new Set(Object.values(hosts).map((host) => `CONNECT ${host}`)));
  expect(worker.log()).not.toContain('Search attributes');
  expect(worker.log() + applied.all + doctor.all).not.toContain(PROXY_SECRET);
});

test('the library takes the proxy from its `env`, and names it when Temporal cannot be reached', async () => {
  const [proxy, world] = [await startHttpProxy(), await startWorld()];
  const far = { TEMPORAL_ADDRESS: `temporal.test.invalid:${portOf(world.server.address)}` };
  const tempeh = await Tempeh.connect({ env: { ...world.env, ...far, https_proxy: proxy.url } });
  onTestFinished(() => tempeh.close());
  expect((await tempeh.instance('far').apply({ module: plainModule() })).outputs).toEqual({ value: 'one' });

  for (const args of [['refresh', 'far'], ['worker']]) {
    const { all } = await world.cli(args, { env: { ...far, https_proxy: proxy.wrongUrl } });
    expect(all).toMatch(new RegExp(`cannot be reached.*${proxy.origin}.*temporal.test.invalid to no_proxy`));
    expect(all).not.toContain(PROXY_SECRET);
  }
});

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import { PINS } from '../../src/worker/tools/pins.js';
import { tools } from '../support/tools.js';

interface Service {
  image?: string;
  command?: string[];
  entrypoint?: string[];
  environment?: Record<string, string>;
  ports?: { host_ip?: string }[];
  restart: string;
  healthcheck?: { test: string[] };
}

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** `config` only reads the file, and needs no Docker engine. */
function config(env: NodeJS.ProcessEnv) {
  const args = ['--env-file', '/dev/null', '--file', 'docker-compose.yml', 'config', '--format', 'json'];
  return spawnSync(tools.dockerCompose, args, { cwd: ROOT, env: { ...tools.env, ...env }, encoding: 'utf8' });
}

function services(): Record<string, Service> {
  const { stdout, stderr } = config({ TEMPEH_KEY: 'key' });
  expect(stderr).toBe('');
  return JSON.parse(stdout).services;
}

test('compose refuses to start without a key', () => {
  expect(config({})).toMatchObject({ status: 1, stderr: expect.stringContaining('TEMPEH_KEY') });
});

test('images are pinned, ports are on loopback, lasting services are checked, and scripts parse', () => {
  for (const [name, service] of Object.entries(services())) {
    if (service.image) expect(service.image, name).toMatch(/:\d+\.\d+/);
    for (const port of service.ports ?? []) expect(port.host_ip, name).toBe('127.0.0.1');
    if (service.restart === 'unless-stopped') expect(service.healthcheck?.test, name).toBeDefined();
    if (service.entrypoint?.[0] === '/bin/sh') {
      expect(spawnSync('/bin/sh', ['-n'], { input: service.command?.[0] }).status, name).toBe(0);
    }
  }
});

test('two workers share one S3 store, in settings that Tempeh accepts', () => {
  const workers = Object.values(services()).filter((service) => service.command?.join(' ') === 'tempeh worker');
  const expected = { store: 's3://tempeh/store', storeEndpoint: 'http://s3:8333', keys: 'key' };
  expect(workers.map((worker) => readSettings(worker.environment ?? {}))).toMatchObject([expected, expected]);
  // Modules would inherit these.
  expect(workers.flatMap((worker) => Object.keys(worker.environment ?? {})).join()).not.toContain('AWS_');
});

test("the server has the workers' store, and its port is published", () => {
  const { server, 'worker-1': worker } = services();
  expect(server).toMatchObject({ environment: worker.environment, ports: [{ target: 8420, published: '8420' }] });
  expect(server.command).toEqual([
    'tempeh',
    'serve',
    '--listen',
    '0.0.0.0:8420',
    '--temporal-ui',
    'http://127.0.0.1:8233',
  ]);
});

test('the image runs the pinned OpenTofu under an init process, and not as root', () => {
  const dockerfile = readFileSync(`${ROOT}Dockerfile`, 'utf8');
  expect(dockerfile).toContain(`opentofu:${PINS.tofu.version}-minimal`);
  expect(dockerfile).toMatch(/^USER [1-9]/m);
  expect(dockerfile).toMatch(/^ENTRYPOINT \["tini"/m);
});

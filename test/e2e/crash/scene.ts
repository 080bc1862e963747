import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, expect } from 'vitest';
import { readSettings } from '../../../dist/model/settings.js';
import { Journal } from '../../../dist/store/journal.js';
import { openStore } from '../../../dist/store/open.js';
import { readRecord } from '../../../dist/store/records.js';
import { runOf } from '../../support/processes.js';
import { folderWith, until, type World } from '../../support/world.js';

/** Short enough to wait out, and long enough that a busy machine is not taken for a dead one. */
export const LEASE = { TEMPEH_LEASE_SECONDS: '5' };

export const PRELUDE = `
terraform {
  required_providers {
    restapi = { source = "hashicorp/restapi" }
  }
}
variable "url" {}
provider "restapi" {
  uri                  = var.url
  write_returns_object = true
}
`;

export function object(name: string, more = '', data = `{ name = "${name}" }`): string {
  return `resource "restapi_object" "${name}" {\n  path = "/objects"\n  data = jsonencode(${data})\n  ${more}\n}\n`;
}

export const after = (name: string) => `depends_on = [restapi_object.${name}]`;

/** Three objects, each made after the one before. */
export const CHAIN = PRELUDE + object('a') + object('b', after('a')) + object('c', after('b'));

/** The `time` provider gives up a create when it is told to stop, which `restapi` does not. */
export const SLEEPER = `${PRELUDE + object('a')}
resource "time_sleep" "b" {
  create_duration = "1h"
  ${after('a')}
}
${object('c', 'depends_on = [time_sleep.b]')}`;

const closers: (() => void)[] = [];
afterAll(() => {
  for (const close of closers) close();
});

/** A REST API that gives every create a new id, so that a forgotten object shows as a second one. */
async function startCloud() {
  const objects = new Map<string, { name: string }>();
  const calls: string[] = [];
  const holds = new Map<string, Promise<void>>();
  const server = createServer(async (request, response) => {
    const { method, url = '' } = request;
    const sent = await text(request).catch(() => '');
    const id = url.split('/')[2] ?? `o${calls.length}`;
    const body = sent ? JSON.parse(sent) : objects.get(id);
    if (!body) return response.writeHead(404).end('{}');
    if (method === 'GET') return response.end(JSON.stringify(body));
    const call = `${method} ${body.name}`;
    calls.push(call);
    if (method !== 'DELETE') objects.set(id, body);
    const hold = holds.get(call);
    holds.delete(call);
    await hold;
    if (method === 'DELETE' && !response.destroyed) objects.delete(id);
    return response.end(JSON.stringify({ ...body, id }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Every change that was asked for, such as `POST a`. */
    calls,
    names: () => [...objects.values()].map(({ name }) => name).sort(),
    idOf: (name: string) => [...objects].findLast(([, one]) => one.name === name)?.[0] as string,
    /** Keeps back the answer to the next such call. A create has happened by then, and a delete has not. */
    hold(call: string) {
      let release = () => {};
      const held = new Promise<void>((resolve) => {
        release = resolve;
      });
      holds.set(call, held);
      return { release, reached: () => until(`the cloud is asked to ${call}`, () => holds.get(call) !== held) };
    },
  };
}

/** An instance with a module and a cloud of its own. */
export async function scene(world: Pick<World, 'tempeh' | 'home'>, name: string, source = CHAIN) {
  const cloud = await startCloud();
  const instance = world.tempeh.instance(name);
  const module = folderWith({ 'main.tf': source });
  const spec = { module, inputs: { url: cloud.url } };
  const addresses = async () => (await instance.state.show()).resources.map(({ address }) => address).sort();

  /** Starts an operation, and returns once it is held at `call`. `ended` gives its error, if it has one. */
  async function holdAt(call: string, start: () => Promise<unknown> = () => instance.apply(spec)) {
    const hold = cloud.hold(call);
    const ended = start().then(
      () => undefined,
      (error: Error & { code: string }) => error,
    );
    await Promise.race([hold.reached(), ended.then((error) => (error ? Promise.reject(error) : hold.reached()))]);
    const run = await runOf(world.home, name);
    return { ...run, ended, release: hold.release };
  }

  return {
    cloud,
    instance,
    spec,
    flags: ['--module', module, '--var', `url=${cloud.url}`],
    addresses,
    holdAt,
    rewrite: (next: string) => folderWith({ 'main.tf': next }, module),
    inDoubt: async () => (await instance.status()).inDoubt,
    becomes: (status: string) => until(`${name} is ${status}`, async () => (await instance.status()).status === status),
    /** The whole chain is in the state, and nothing was asked for twice. */
    async expectAppliedOnce() {
      expect(cloud.calls).toEqual(['POST a', 'POST b', 'POST c']);
      expect(await addresses()).toEqual(['restapi_object.a', 'restapi_object.b', 'restapi_object.c']);
      expect((await instance.status()).status).toBe('ready');
    },
  };
}

/** The journal of the apply or destroy that an instance is running. */
export async function journalOf({ env }: Pick<World, 'env'>, name: string): Promise<Journal> {
  const store = await openStore(readSettings(env));
  return new Journal(store, name, (await readRecord(store, name))?.running?.supervised?.journal as string);
}

/** Waits until the journal names a change as begun, and lists the run's processes. */
export async function begun(world: Pick<World, 'env' | 'home'>, name: string, address: string) {
  await runOf(world.home, name);
  const journal = await journalOf(world, name);
  await until(`${address} has begun`, async () =>
    (await journal.readAll()).some(({ started }) => started?.some((event) => event.address.endsWith(address))),
  );
  return runOf(world.home, name);
}

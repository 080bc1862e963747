import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Instance } from '../../../dist/index.js';
import { type RestApi, startRestApi } from '../../support/rest-api.js';
import { scratch } from '../../support/tools.js';
import { folderWith, startWorld, type World } from '../../support/world.js';

// Whenever a quick check says clean, a full one must find nothing and save nothing.

const SEED = Number(process.env.TEMPEH_TEST_SEED ?? 17);
const TOKEN = 'token-x7q';

let world: World;
const started: RestApi[] = [];
beforeAll(async () => {
  world = await startWorld({ env: { API_TOKEN: TOKEN } });
});
afterAll(() => Promise.all(started.map((api) => api.close())));

interface Place {
  dir: string;
  main: RestApi;
  other: RestApi;
}

/** Each changes the world, and gives the way back. */
type Change = (place: Place) => () => unknown;

const edit =
  (api: 'main' | 'other', id: string, object?: object): Change =>
  (place) => {
    const { objects } = place[api];
    const before = objects.get(id);
    if (object) objects.set(id, { id, ...object });
    else objects.delete(id);
    return () => (before ? objects.set(id, before) : objects.delete(id));
  };

const write =
  (file: string, content: string | undefined, before: string): Change =>
  ({ dir }) => {
    if (content === undefined) rmSync(join(dir, file), { force: true });
    else writeFileSync(join(dir, file), content);
    return () => writeFileSync(join(dir, file), before);
  };

const revoke =
  (api: 'main' | 'other'): Change =>
  (place) => {
    place[api].token = 'revoked';
    return () => Object.assign(place[api], { token: TOKEN });
  };

const remoteState = (value: string) =>
  JSON.stringify({ version: 4, serial: 1, lineage: 'l', resources: [], outputs: { o: { value, type: 'string' } } });
const FILES = { page: 'page', fact: 'fact', 'remote.tfstate': remoteState('one') };

const object = (name: string, id: string, more = '') => `resource "restapi_object" "${name}" {
  path = "/objects"
  data = jsonencode({ id = ${id}, size = 1 })
  ${more}
}`;

/** Parts of a module, each with the changes that it must notice. */
const RECORDED: Record<string, { text: string; changes: Change[] }> = {
  resource: {
    text: object('web', '"web"'),
    changes: [edit('main', 'web', { size: 2 }), edit('main', 'web'), revoke('main')],
  },
  alias: {
    text: object('twin', '"twin"', 'provider = restapi.other'),
    changes: [edit('other', 'twin', { size: 1, added: true }), edit('other', 'twin'), revoke('other')],
  },
  deposed: {
    text: object('old', '"old-${var.release}"', 'lifecycle { create_before_destroy = true }'),
    changes: [edit('main', 'old-1'), edit('main', 'old-1', { size: 3 })],
  },
  data: {
    text: `data "restapi_object" "found" {
      path         = "/objects"
      search_key   = "id"
      search_value = "found"
    }`,
    changes: [edit('main', 'found', { size: 2 }), edit('main', 'found')],
  },
  file: {
    text: 'resource "local_file" "page" {\n filename = "${var.dir}/page"\n content = "page"\n}',
    changes: [write('page', 'edited', 'page'), write('page', undefined, 'page')],
  },
  check: {
    text: `data "local_file" "fact" { filename = "\${var.dir}/fact" }
    check "fact" {
      assert {
        condition     = data.local_file.fact.content == "fact"
        error_message = "It has changed."
      }
    }`,
    changes: [write('fact', 'fiction', 'fact')],
  },
  function: {
    text: 'output "exists" { value = provider::local::direxists("${var.dir}/folder") }',
    changes: [
      ({ dir }) => {
        folderWith({ 'folder/file': '' }, dir);
        return () => rmSync(join(dir, 'folder'), { recursive: true });
      },
    ],
  },
};

/** An alias has the same ids in a world of its own, so these concern no module. */
const UNRELATED: Change[] = [
  () => () => undefined,
  edit('other', 'web', { size: 9 }),
  edit('main', 'twin', { size: 9 }),
];

async function create(name: string, parts: string[], { engine = 'tofu', fromEnv = false } = {}) {
  const place = { dir: folderWith(FILES, scratch()), main: await startRestApi(), other: await startRestApi() };
  started.push(place.main, place.other);
  for (const api of [place.main, place.other]) api.token = TOKEN;
  place.main.objects.set('found', { id: 'found', size: 1 });
  const header = `terraform {
      required_providers {
        restapi = { source = "hashicorp/restapi", configuration_aliases = [restapi.other] }
        local   = { source = "hashicorp/local" }
      }
    }
    variable "dir" {}
    variable "release" { default = "1" }`;
  const settings = ({ url }: RestApi) => ({
    uri: url,
    write_returns_object: true,
    headers: { Token: fromEnv ? { $env: 'API_TOKEN' } : TOKEN },
  });
  const instance = world.tempeh.instance(name);
  await instance.apply({
    module: folderWith({ 'main.tf': [header, ...parts].join('\n') }),
    engine: engine as 'tofu',
    inputs: { dir: place.dir },
    providers: { restapi: settings(place.main), 'restapi.other': settings(place.other) },
  });
  return { instance, place };
}

/** Returns whether the check was quick. */
async function checkBothWays(instance: Instance, mustNotice: boolean): Promise<boolean> {
  const { quick } = await instance.check();
  if (mustNotice) expect(quick).toBe(false);
  if (!quick) return false;
  const { stateVersion } = await instance.status();
  expect(await instance.check({ full: true })).toMatchObject({ outcome: 'clean', quick: false });
  expect(await instance.status()).toMatchObject({ stateVersion, drift: [], failingChecks: [] });
  return true;
}

/** Checks until one is quick. A check that saves a state records nothing, so that may take three. */
async function settle(instance: Instance): Promise<void> {
  for (let tries = 0; tries < 3; tries += 1) if ((await instance.check()).quick) return;
  throw new Error(`No check was quick: ${JSON.stringify(await instance.status())}`);
}

const MODULES = 3;
const names = Object.keys(RECORDED);
const stories = fc
  .sample(
    fc.record({
      more: fc.subarray(names, { maxLength: 2 }),
      engine: fc.constantFrom('tofu', 'terraform'),
      fromEnv: fc.boolean(),
      picks: fc.array(fc.nat(), { minLength: 8, maxLength: 8 }),
    }),
    { seed: SEED, numRuns: MODULES },
  )
  // Whatever the seed, each part is in some module.
  .map(({ more, ...story }, number) => ({
    ...story,
    parts: names.filter((name, index) => index % MODULES === number || more.includes(name)),
  }));

test.each(stories)(`seed ${SEED}: a module of $parts on $engine`, async ({ parts, picks, ...options }) => {
  const texts = parts.map((part) => RECORDED[part]?.text ?? '');
  const { instance, place } = await create(parts.join('-'), texts, options);
  if (parts.includes('deposed')) {
    place.main.before = (method) => (method === 'DELETE' ? 409 : undefined);
    await expect(instance.apply({ inputs: { release: '2' }, replace: ['restapi_object.old'] })).rejects.toMatchObject({
      code: 'engine',
    });
    expect((await instance.state.show()).resources.flatMap(({ deposed }) => deposed)).toHaveLength(1);
  }
  const pick = <T>(from: T[], index: number) => from[(picks[index] ?? 0) % from.length] as T;
  await settle(instance);
  for (const [index, part] of parts.entries()) {
    const undo = pick(UNRELATED, 7 - index)(place);
    expect(await checkBothWays(instance, false)).toBe(true);
    const mend = pick(RECORDED[part]?.changes ?? [], index)(place);
    await checkBothWays(instance, true);
    // What it has found may be saved by now, and the next check is free to be quick.
    await checkBothWays(instance, false);
    mend();
    undo();
    await settle(instance);
  }
});

test.each([
  ['reads the clock', 'resource "terraform_data" "a" { input = timestamp() }'],
  ['random', 'resource "terraform_data" "a" { input = uuid() }'],
  ['outside', 'output "o" { value = file("${var.dir}/fact") }', write('fact', 'fiction', 'fact')],
  [
    'terraform_remote_state',
    'data "terraform_remote_state" "r" {\n backend = "local"\n config = { path = "${var.dir}/remote.tfstate" }\n}',
    write('remote.tfstate', remoteState('two'), ''),
  ],
  ['ephemeral', 'ephemeral "random_password" "p" { length = 8 }\nlocals { p = ephemeral.random_password.p.result }'],
  ['calls a module', `module "far" { source = "${folderWith({ 'main.tf': 'locals {}' })}" }`],
  ['runs programs', 'data "external" "e" { program = ["sh", "-c", "echo {}"] }'],
])('there is no recording where the engine has an input of its own: %s', async (why, text, change?: Change) => {
  const { instance, place } = await create(why.replace(/\W/g, '-'), [text, 'resource "terraform_data" "some" {}']);
  expect([(await instance.check()).quick, (await instance.check()).quick]).toEqual([false, false]);
  const { noQuickCheck, stateVersion } = await instance.status();
  expect(noQuickCheck).toContain(why);
  if (!change) return;
  change(place);
  await checkBothWays(instance, true);
  expect((await instance.status()).stateVersion).toBe(Number(stateVersion) + 1);
});

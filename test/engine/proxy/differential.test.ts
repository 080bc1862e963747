import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { resolvePins } from '../../../src/engine/init.js';
import { showPlan } from '../../../src/engine/show.js';
import type { EngineName } from '../../../src/model/spec.js';
import { ENGINES } from '../../support/tools.js';
import { apply, converge, initialised, parsed, plan, succeeded, workdir } from '../workdir.js';

const fixture = (path: string) => readFileSync(new URL(`../../fixtures/engine/${path}`, import.meta.url), 'utf8');

const things = new Map<string, string>();
const api = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  const path = request.method === 'POST' ? `${request.url}/${JSON.parse(body).id}` : (request.url ?? '');
  if (body) things.set(path, body);
  response.writeHead(things.has(path) ? 200 : 404).end(things.get(path));
  if (request.method === 'DELETE') things.delete(path);
});
await once(api.listen(0, '127.0.0.1'), 'listening');
afterAll(() => void api.close());

/** All that a module's life shows, less what is random in any two runs. */
async function life(engine: EngineName, proxy: boolean) {
  const seen: unknown[] = [];
  const worlds: string[][] = [];
  let state: Uint8Array | undefined;
  for (const [step, mode] of [
    ['before', 'normal'],
    ['after', 'normal'],
    ['after', 'destroy'],
  ] as const) {
    const files = {
      'main.tf': fixture(`${step}/main.tf`),
      'providers.tf': fixture('providers.tf'),
      '../shared/main.tf': fixture('shared/main.tf'),
      'api.auto.tfvars': `api = "http://127.0.0.1:${(api.address() as AddressInfo).port}"`,
    };
    const ctx = await workdir(engine, files, { proxy });
    await resolvePins(ctx, { state, upgrade: false });
    const { diagnostics } = await plan(ctx, state, { mode });
    const shown = parsed(await showPlan(ctx, { planFile: ctx.planFile, state }));
    state = succeeded(await (await apply(ctx, { state })).done).state;
    const { resources, outputs } = parsed(state);
    seen.push(diagnostics, shown.resource_changes, shown.output_changes, shown.configuration, resources, outputs);
    worlds.push([...things.keys()].sort());
    expect(ctx.notices).toEqual([]);
  }
  return { worlds, seen: JSON.parse(JSON.stringify(seen).replace(/"\d{12,}"/g, '"random"')) };
}

describe.each(ENGINES)('%s with and without the proxy', (engine) => {
  it('agrees on aliases, both protocols, functions, ephemerals, moves, imports and orphans', async () => {
    const proxied = await life(engine, true);
    const both = ['/east/things/e', '/west/things/w'];
    expect(proxied.worlds).toEqual([both, both, []]);
    expect(proxied).toEqual(await life(engine, false));
  });

  it('carries messages of many megabytes', async () => {
    const ctx = await initialised(engine, {
      'big.txt': 'x'.repeat(6_000_000),
      'main.tf': `resource "local_file" "big" {
        filename = "copy.txt"
        content  = sensitive(file("big.txt"))
      }`,
    });
    await converge(ctx);
    expect(statSync(join(ctx.cwd, 'copy.txt')).size).toBe(6_000_000);
  });
});

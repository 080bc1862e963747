import { once } from 'node:events';
import { connect } from 'node:http2';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Endpoint } from '../../../src/engine/proxy/endpoint.js';
import { ChangeGate, refuseUnplanned } from '../../../src/engine/proxy/gate.js';
import { openCall } from '../../../src/engine/proxy/grpc.js';
import { frame } from '../../../src/engine/proxy/wire.js';
import { viewPlan } from '../../../src/formats/plan/view.js';
import { Secrets } from '../../../src/model/secrets.js';
import { scratch } from '../../support/tools.js';

const change = (mode: string, ...actions: string[]) => ({
  resource_changes: [{ address: 'a.b', mode, change: { actions } }],
});
const view = (plan: object) =>
  viewPlan(Buffer.from(JSON.stringify({ format_version: '1.2', ...plan })), { secrets: new Secrets() });

test.each([
  [{ deferred_changes: [{}] }, 'deferred_changes'],
  [{ migrations: [{}] }, 'migrations'],
  [change('managed', 'archive'), 'archive of a managed resource'],
  [change('managed', 'update', 'delete'), 'update,delete of a managed resource'],
  [change('data', 'create'), 'create of a data resource'],
  [change('scheduled', 'create'), 'create of a scheduled resource'],
])('a plan with %j is refused', (plan, named) => {
  expect(() => view(plan)).toThrow(`an effect that Tempeh does not know (${named})`);
});

test('a plan with new fields that hold no effect is read', () => {
  expect(view({ migrations: [], cost: 3, ...change('ephemeral', 'open') }).changed).toBe(false);
});

test.each(['WriteStateBytes', 'ValidateAndApply', 'RotateResource'])(
  'the proxy refuses the call %s, and starts no provider',
  async (method) => {
    const socket = join(scratch(), 'proxy.sock');
    const endpoint = new Endpoint(
      undefined as never,
      { protocol: 6, schema: Buffer.alloc(0) },
      new ChangeGate(refuseUnplanned),
    );
    await endpoint.listen(socket);
    const session = connect('http://localhost', { createConnection: () => createConnection(socket) });
    const [trailers] = await once(openCall(session, `/tfplugin6.Provider/${method}`).end(frame()).resume(), 'trailers');
    expect(decodeURIComponent(trailers['grpc-message'])).toContain(
      `does not know what the provider call ${method} does`,
    );
    session.destroy();
    await endpoint.close();
  },
);

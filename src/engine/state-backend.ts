import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

export const BACKEND_RECORD = '.terraform/terraform.tfstate';

export interface StateBackend {
  /** For `TF_HTTP_ADDRESS`. It holds the credential. */
  address: string;
  credential: string;
  /** The last state whose save was accepted, else the first. */
  state(): Uint8Array | undefined;
  close(): void;
}

/** Serves one state over the engine's `http` backend. Saves reach `onSave` one at a time, in order. */
export async function serveState(
  initial: Uint8Array | undefined,
  onSave: (state: Uint8Array) => Promise<void>,
): Promise<StateBackend> {
  const credential = randomBytes(24).toString('hex');
  const expected = Buffer.from(`Basic ${Buffer.from(`tempeh:${credential}`).toString('base64')}`);
  let state = initial;
  let saving: Promise<unknown> = Promise.resolve();

  async function answer(request: IncomingMessage): Promise<[status: number, body?: Uint8Array]> {
    const given = Buffer.from(request.headers.authorization ?? '');
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) return [401];
    if (request.method === 'GET') return state?.length ? [200, state] : [204];
    if (request.method !== 'POST') return [405];
    const body = Buffer.concat(await request.toArray());
    const saved = saving.then(async () => {
      await onSave(body);
      state = body;
    });
    saving = saved.catch(() => {});
    await saved;
    return [200];
  }

  // No timeouts: holding a save is how the engine is made to wait for the store.
  const server = createServer({ requestTimeout: 0, headersTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    answer(request).then(
      ([status, body]) => response.writeHead(status).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `http://tempeh:${credential}@127.0.0.1:${(server.address() as AddressInfo).port}/state`,
    credential,
    state: () => state,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/**
 * Leaves the record that `init` would for an empty `backend "http" {}`. The engine compares it with the configuration
 * at each run and refuses any other backend, so no engine run is needed to make it.
 */
export async function recordBackend(cwd: string): Promise<void> {
  await mkdir(join(cwd, '.terraform'), { recursive: true });
  const record = { version: 3, serial: 1, backend: { type: 'http', config: {}, hash: 0 } };
  // What is there may be a link.
  await rm(join(cwd, BACKEND_RECORD), { force: true });
  await writeFile(join(cwd, BACKEND_RECORD), JSON.stringify(record));
}

import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { ScheduleOptions, SettingsOptions, SweepResult } from '../../../dist/index.js';
import type { Notice } from '../../../src/model/notices.js';
import { scratch } from '../../support/tools.js';
import { fixture, until, type World } from '../../support/world.js';

export const WEBHOOK_SECRET = 'signing-secret';

/** A webhook's receiver on loopback. It answers 503 while `down` is set. */
export async function startReceiver() {
  const calls: { notice: Notice; body: string; headers: IncomingHttpHeaders; taken: boolean }[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    calls.push({ notice: JSON.parse(body), body, headers: request.headers, taken: !receiver.down });
    response.writeHead(receiver.down ? 503 : 204).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`;
  const taken = (name: string) =>
    calls.flatMap((call) => (call.taken && call.notice.instance === name ? call.notice : []));
  const revisionOf = ({ id }: Notice) => Number(id.split('.').at(-2));
  const receiver = {
    down: false,
    calls,
    env: { TEMPEH_WEBHOOK_URL: url, TEMPEH_WEBHOOK_SECRET: WEBHOOK_SECRET },
    /** An instance's notices in the order of their causes, once there are `count`. */
    async notices(name: string, count: number) {
      await until(`${count} notices of ${name} have come`, () => taken(name).length >= count);
      return taken(name).sort((a, b) => revisionOf(a) - revisionOf(b));
    },
    events: async (name: string, count: number) => (await receiver.notices(name, count)).map(({ event }) => event),
    close: () => void server.close().closeAllConnections(),
  };
  return receiver;
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

/** Applies `test/fixtures/watched`, and gives the means to tamper with its world. */
export async function watched(world: World, name: string, settings: SettingsOptions = {}, pages = ['index']) {
  const dir = scratch();
  const instance = world.tempeh.instance(name);
  await instance.apply({ module: fixture('watched'), inputs: { dir, pages }, settings });
  const reads = () => readFileSync(join(dir, 'reads')).length;
  const put = (file: string, content = '') => writeFileSync(join(dir, file), content);
  return {
    instance,
    reads,
    put,
    has: (file: string) => existsSync(join(dir, file)),
    remove: (file: string) => rmSync(join(dir, file)),
    /** Starts `work` with the gate shut, and returns once the engine waits at it. Remove `hold` to let it go. */
    async holding<T>(work: () => Promise<T>) {
      const before = reads();
      put('hold');
      const done = work();
      await until('the engine is at the gate', () => reads() > before);
      return { done };
    },
  };
}

export async function lastSweep({ tempeh }: World, id: string): Promise<SweepResult | undefined> {
  return (await tempeh.schedules.list()).find((schedule) => schedule.id === id)?.lastSweep ?? undefined;
}

/** Sets a schedule that sweeps only when the test says so, by the function that this returns. */
export async function onDemand(world: World, id: string, options: ScheduleOptions) {
  await world.tempeh.schedules.set(id, { every: '3650d', spread: '0s', ...options });
  const handle = world.temporal.schedule.getHandle(`tempeh/${id}`);
  await handle.pause();
  return async () => {
    const before = (await handle.describe()).info.numActionsTaken;
    await handle.trigger('BUFFER_ALL');
    const { workflowId } = await until('the sweep has started', async () => {
      const { numActionsTaken, recentActions } = (await handle.describe()).info;
      return numActionsTaken > before ? recentActions.at(-1)?.action.workflow : undefined;
    });
    const summary = await world.temporal.workflow.getHandle(workflowId).result();
    return { ...((await lastSweep(world, id)) as SweepResult), workflowId, summary };
  };
}

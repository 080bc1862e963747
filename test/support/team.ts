import { Tempeh, type TokenOptions } from '../../dist/index.js';
import { ROLES } from '../../dist/model/access.js';
import { scratch } from './tools.js';
import { runCli, spawnDaemon, startWorld, type World } from './world.js';

/** Starts `tempeh serve` on a world's store, on a free port unless `args` name one. */
export async function startServer(world: Pick<World, 'env'>, args = ['--allow-unsandboxed']) {
  const daemon = await spawnDaemon(['serve', '--listen', '127.0.0.1:0', ...args], world.env, 'Server started');
  return { ...daemon, url: /"Server started","url":"([^"]+)"/.exec(daemon.log())?.[1] as string };
}

/** Someone who has a token, and no key, store or Temporal. */
export async function member(world: Pick<World, 'tempeh'>, url: string, { name, ...grant }: TokenOptions) {
  const { token } = await world.tempeh.tokens.create(name, grant);
  const env = { PATH: process.env.PATH, TEMPEH_HOME: scratch(), TEMPEH_URL: url, TEMPEH_TOKEN: token, NO_COLOR: '1' };
  const notices: string[] = [];
  return {
    token,
    env,
    notices,
    tempeh: await Tempeh.connect({ env, onNotice: (text) => notices.push(text) }),
    cli: (args: string[], more: { input?: string; cwd?: string } = {}) => runCli(args, env, more),
    /** `path` is from `/api/v1`. */
    async http(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
      const answer = await fetch(`${url}/api/v1${path}`, {
        method,
        headers: {
          authorization: `Bearer ${token}`,
          ...(body ? { 'content-type': 'application/json' } : {}),
          ...headers,
        },
        body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
      });
      const text = await answer.text();
      const isJson = answer.headers.get('content-type')?.startsWith('application/json');
      return { status: answer.status, text, json: isJson ? JSON.parse(text) : undefined };
    },
  };
}

export type Member = Awaited<ReturnType<typeof member>>;

/** A world with a server, and a token for each role, under the role's name. */
export async function startTeam(args: string[] = []) {
  const world = await startWorld();
  const server = await startServer(world, ['--allow-unsandboxed', ...args]);
  const [viewer, planner, operator, admin] = await Promise.all(
    ROLES.map((role) => member(world, server.url, { name: role, role })),
  );
  return { world, server, url: server.url, viewer, planner, operator, admin };
}

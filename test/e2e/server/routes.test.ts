import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { type Member, member, startServer } from '../../support/team.js';
import { folderWith, startWorld, type World } from '../../support/world.js';

// Every route of the OpenAPI document, tried by everyone. What each needs is written here a second time, from the table
// of roles, so a route that is new or has no rule fails.

const ROLES = ['viewer', 'planner', 'operator', 'admin'];
const NEEDS = {
  anyone: `GET /healthz, GET /openapi.json, GET /auth/methods, GET /auth/login, GET /auth/callback,
    POST /auth/code, POST /auth/token, POST /auth/cookie, POST /auth/link, POST /auth/logout`,
  'signed in': 'GET /whoami',
  viewer: `GET /instances, GET /counts, GET /search, GET /audit, GET /outlines, GET /standing, GET /schedules,
    GET I, GET I/outline, GET I/pending-plan, GET I/plans/{id}, GET I/history, GET I/outputs, GET I/outputs.tfstate,
    GET I/state, GET I/logs, GET I/operations/{id},
    GET /workers,
    GET /fleet, GET /attention, GET I/overview, GET I/plans/{id}/changes, GET I/plans/{id}/lines,
    GET I/resources, GET I/resource, GET I/graph,
    GET I/operations/{id}/progress, GET I/operations/{id}/lines, GET R/overview, GET R/plans/{name}/changes,
    GET R/plans/{name}/lines,
    GET /runs, GET R, GET R/plans/{name}, GET R/watch, GET R/answered`,
  planner: `POST I/plan, POST /manifest-outline, POST /withdraw,
    POST /up/dry-run, POST /down/dry-run, POST /rollout/dry-run, POST /undo/dry-run, POST /adopt/dry-run`,
  operator: `POST I/apply, POST I/approve, POST I/reject, POST I/refresh, POST I/destroy, POST I/recover, POST I/rollback,
    POST I/cancel, POST I/set, POST I/adopt, POST I/operation-id, POST /refresh, POST /check,
    POST /up, POST /down, POST /rollout, POST /undo, POST /adopt,
    POST R/approve, POST R/answer, POST R/pause, POST R/resume, POST R/cancel`,
  admin: `POST I/secret-outputs, POST I/state/pull, POST I/state/push, POST I/state/restore, POST I/edit, POST I/export,
    POST I/checkout, POST I/release, POST I/repair, POST I/forget,
    PUT /schedules/{name}, DELETE /schedules/{name}, POST /gc, GET /checks,
    GET /tokens, POST /tokens, DELETE /tokens/{name}, GET /sessions, POST /sessions/end`,
};
const needOf = new Map(Object.entries(NEEDS).flatMap(([need, all]) => all.split(/,\s+/).map((one) => [one, need])));

const HIDDEN = 'hidden-tenant';
const MARK = 'only-team-b-knows';
const STEP = { name: HIDDEN, input: {}, needs: [] };
const ROW = { ...STEP, name: 'heir', settings: { labels: { team: 'a' } }, source: { instance: HIDDEN } };

let world: World;
let url: string;
let routes: { id: string; method: string; path: string; operation: Record<string, unknown> }[];
let found: { run: string; operation: string; plan: string };
let outsider: Member;
const holders: Record<string, Member> = {};

beforeAll(async () => {
  world = await startWorld();
  ({ url } = await startServer(world));
  for (const role of ROLES) holders[role] = await member(world, url, { name: role, role });
  outsider = await member(world, url, { name: 'outsider', role: 'admin', labels: { team: 'a' } });

  const dir = folderWith({
    'app/main.tf': `resource "terraform_data" "a" { input = "${MARK}" }\noutput "o" { value = "${MARK}" }`,
    'tempeh.yaml': `instances: { ${HIDDEN}: { module: ./app, labels: { team: b, tenant: ${HIDDEN} } } }`,
  });
  const { id: run } = await world.tempeh.up({ file: join(dir, 'tempeh.yaml') });
  await world.tempeh.schedules.set('yearly', { cron: '0 3 1 1 *', instance: HIDDEN });
  await world.tempeh.instance(HIDDEN).set({ ttl: '1d' });
  const [{ operationId, planId }] = await world.tempeh.instance(HIDDEN).history();
  found = { run, operation: operationId, plan: planId };

  const { paths } = await (await fetch(`${url}/api/v1/openapi.json`)).json();
  routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([verb, operation]) => {
      const short = path.replace('/api/v1', '').replace('/instances/{name}', 'I').replace('/runs/{id}', 'R');
      return { id: `${verb.toUpperCase()} ${short}`, method: verb.toUpperCase(), path, operation };
    }),
  );
});

function addressOf({ id, path }): string {
  const own = id.includes(' R') ? found.run : id.includes('/plans/') ? found.plan : found.operation;
  return path.replace('/api/v1', '').replace('{name}', HIDDEN).replace('{id}', own);
}

/** A field that no route takes, so that a caller who is let in changes nothing. */
const tryIt = (who: Member, route) =>
  who.http(route.method, addressOf(route), route.method === 'GET' ? undefined : { unknownField: 1 });

const guarded = () => routes.filter(({ id }) => needOf.get(id) !== 'anyone');

test('every route has the rule that is written here', () => {
  const declared = routes.map(({ id, operation }) => [id, operation['x-rule']?.role ?? operation['x-rule']]);
  expect(Object.fromEntries(declared)).toEqual(Object.fromEntries(needOf));
});

test('with no token, or a wrong one, only the open routes answer', async () => {
  const wrong = `${holders.admin.token.slice(0, -4)}AAAA`;
  for (const route of guarded()) {
    for (const authorization of ['', `Bearer ${wrong}`]) {
      const { status, json, text } = await holders.admin.http(route.method, addressOf(route), undefined, {
        authorization,
      });
      expect([route.id, json.error.code, text.includes(wrong)]).toEqual([route.id, 'unauthenticated', false]);
      expect([401, 429]).toContain(status);
    }
  }
  expect(await (await fetch(`${url}/healthz`)).json()).toEqual({ status: 'ok' });
});

test.each(ROLES)('a %s is let in where the table of roles says, and nowhere else', async (role) => {
  for (const route of guarded()) {
    const { status, json } = await tryIt(holders[role], route);
    const isAllowed = ROLES.indexOf(role) >= ROLES.indexOf(needOf.get(route.id));
    const passed = status === 200 || json.error.code === 'invalid-input';
    expect([route.id, passed ? 'in' : json.error.code]).toEqual([route.id, isAllowed ? 'in' : 'forbidden']);
  }
});

test('from outside the scope, an instance and its run are as unknown as ones that never were', async () => {
  for (const route of guarded().filter(({ id }) => / [IR]/.test(id))) {
    const { status, text } = await tryIt(outsider, route);
    expect([route.id, status]).toEqual([route.id, route.id.includes(' I') ? 404 : 400]);
    expect(text).toMatch(/There is no (instance named|run) /);
    if (route.operation['x-rule'].on === 'instance or new') continue;
    const never = addressOf(route).replace(HIDDEN, 'never').replace(found.run, 'never');
    const other = await outsider.http(route.method, never, route.method === 'GET' ? undefined : { unknownField: 1 });
    expect(other.text).toBe(text.replaceAll(HIDDEN, 'never').replaceAll(found.run, 'never'));
  }
});

/** For each route that has no instance in its path: requests that would reach the hidden one, by query or by body. */
const reaching = () => ({
  'GET /whoami': [],
  'GET /standing': [],
  'GET /workers': [],
  'POST /withdraw': [],
  'GET /instances': ['', '?label=team=b', '?show=module&show=inputs.x'],
  'GET /fleet': ['', '?label=team=b', '?text=hidden'],
  'GET /attention': [''],
  'GET /counts': ['?field=labels.tenant', '?field=labels.tenant&label=team=b'],
  'GET /search': ['?text=terraform_data'],
  'GET /audit': ['?since=1d', `?instance=${HIDDEN}`],
  'GET /outlines': ['?label=team=b'],
  'GET /schedules': [''],
  'GET /runs': [''],
  'POST /manifest-outline': [{ origin: '/x', instances: [HIDDEN], upstream: [HIDDEN], takeOver: false }],
  'POST /refresh': [{ labels: { team: 'b' } }],
  'POST /check': [{ labels: { team: 'b' } }, { name: HIDDEN }],
  ...Object.fromEntries(
    ['', '/dry-run'].flatMap((dry) => [
      ...['up', 'down', 'rollout'].map((kind) => [`POST /${kind}${dry}`, [{ request: { steps: [STEP] } }]]),
      [`POST /undo${dry}`, [{ request: { undoes: { id: found.run, input: {} } } }]],
      [`POST /adopt${dry}`, [{ rows: [ROW], files: {} }]],
    ]),
  ),
});

test('no other route tells an outsider of it, or lets one touch it', async () => {
  for (const route of guarded().filter(({ id }) => !/ [IR]/.test(id))) {
    if (route.operation['x-rule'].on === 'store') {
      expect([route.id, (await tryIt(outsider, route)).status]).toEqual([route.id, 403]);
      continue;
    }
    expect(Object.keys(reaching())).toContain(route.id);
    for (const way of reaching()[route.id]) {
      const ask = (who: Member) =>
        typeof way === 'string' ? who.http('GET', addressOf(route) + way) : who.http('POST', addressOf(route), way);
      const { status, text, json } = await ask(outsider);
      // The trail gives the outsider's own guesses back.
      const told =
        route.id === 'GET /audit' && status === 200
          ? JSON.stringify({ ...json, items: json.items.filter(({ by }) => by !== 'outsider') })
          : text;
      if (status === 200) expect(told, route.id).not.toMatch(new RegExp(`${HIDDEN}|${MARK}|${found.run}`));
      else expect(json.error.message, route.id).toMatch(/^There is no (instance|run)|^No live instance/);
      // The same reading does show it to someone who may see it.
      if (route.method === 'GET' || status === 200)
        expect((await ask(holders.planner)).text, route.id).toMatch(new RegExp(`${HIDDEN}|${found.run}`));
    }
  }
});

test('each refusal of a change is in the audit trail, under the verified name', async () => {
  const refused = await holders.viewer.tempeh.audit({ by: 'viewer' });
  expect(refused.every(({ outcome }) => outcome === 'refused')).toBe(true);
  expect(refused.map(({ action }) => action)).toEqual(
    expect.arrayContaining(['plan', 'apply', 'approve', 'set', 'state pull', 'up', 'rollout approve', 'token create']),
  );
});

test('doctor warns of a Temporal with no authentication, now that the store has tokens', async () => {
  const checks = JSON.parse((await world.cli(['doctor', '--json'])).stdout);
  expect(checks).toContainEqual({
    name: 'temporal',
    status: 'warning',
    message: expect.stringContaining('turn its authentication on'),
  });
});

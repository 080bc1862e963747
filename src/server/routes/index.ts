import { withdrawCall } from '../../service/stored-requests.js';
import { Receipt } from '../../store/receipts.js';
import { identityRoutes } from '../identity/routes.js';
import { openRoute, type Route, route } from '../route.js';
import { strict, text } from '../schemas/common.js';
import { administrationRoutes } from './administration.js';
import { adoptionRoutes } from './adoption.js';
import { controlRoutes } from './control.js';
import { fleetReadingRoutes } from './fleet-reading.js';
import { instanceReadingRoutes } from './instance-reading.js';
import { operationRoutes } from './operations.js';
import { runRoutes } from './runs.js';
import { startingRoutes } from './starting-runs.js';
import { viewRoutes } from './views.js';

const ownRoutes = [
  openRoute({
    method: 'GET',
    path: '/healthz',
    summary: 'Whether the server answers',
    returns: '`{status: "ok"}`',
    rule: 'anyone',
    handle: async () => ({ status: 'ok' }),
  }),
  openRoute({
    method: 'GET',
    path: '/api/v1/openapi.json',
    summary: 'This document',
    returns: 'An OpenAPI 3.1 document',
    rule: 'anyone',
    handle: async ({ request }) => request.server.swagger(),
  }),
  route({
    method: 'GET',
    path: '/api/v1/whoami',
    summary: 'Who you are, and what you may do',
    returns: 'As `tempeh whoami --json`',
    rule: 'signed in',
    handle: async ({ caller: { name, kind, grants, expiresAt } }) => ({ name, kind, grants, expiresAt }),
  }),
  route({
    method: 'GET',
    path: '/api/v1/standing',
    summary: 'Fails unless workers run whether or not this server does',
    returns: 'Nothing',
    rule: { action: 'read', on: 'visible' },
    query: strict({ what: text.default('This').describe("The start of the error's sentence") }),
    handle: ({ backend, query }) => backend.requireStanding(query.what),
  }),
  route({
    method: 'POST',
    path: '/api/v1/withdraw',
    summary: 'Take back a request of yours, as far as it has yet to take effect',
    returns: '`[{name, id, fate}]`, or null if it has asked nothing of an instance',
    rule: { action: 'plan', on: 'visible' },
    body: strict({ key: text.describe('Its Idempotency-Key') }),
    handle: ({ session, caller, body }) => withdrawCall(session, new Receipt(session.store, caller.name, body.key)),
  }),
];

export const ROUTES: Route[] = [
  ...ownRoutes,
  ...identityRoutes,
  ...fleetReadingRoutes,
  ...instanceReadingRoutes,
  ...operationRoutes,
  ...controlRoutes,
  ...adoptionRoutes,
  ...startingRoutes,
  ...runRoutes,
  ...viewRoutes,
  ...administrationRoutes,
];

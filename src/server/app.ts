import { createRequire } from 'node:module';
import swagger from '@fastify/swagger';
import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { withoutTokens } from '../model/access.js';
import { invalid, messageOf, TempehError } from '../model/errors.js';
import { sendError } from './answer.js';
import { checkShape } from './body.js';
import { serveConsole } from './console-files.js';
import { credentialOf } from './credential.js';
import { forCaller, HttpError, tooLarge } from './errors.js';
import { addressOf } from './identity/address.js';
import { SERVER_LIMITS } from './limits.js';
import { Load } from './load.js';
import { describeRoute, openApiOptions } from './openapi.js';
import { refuseOtherSites } from './origin.js';
import type { GuardedRoute, Route, Server } from './route.js';
import { type Arrival, checkRule, parseCall, serveRoute } from './serve-route.js';

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
};

/** The routes over HTTP. None is reached but through its rule. */
export async function buildApp(server: Server, routes: Route[]) {
  const { publicUrl } = server.identities;
  const arrivals = new WeakMap<FastifyRequest, Arrival>();
  const explain = (request: FastifyRequest, error: unknown): TempehError => {
    const credential = arrivals.get(request)?.credential;
    const scrub = (text: string) => withoutTokens(credential ? text.replaceAll(credential, '(token)') : text);
    const known = forCaller(error, request.routeOptions.bodyLimit);
    if (known) return Object.assign(known, { message: scrub(known.message) });
    server.log('error', 'A request failed', { route: request.routeOptions.url, cause: scrub(messageOf(error)) });
    return new TempehError('internal', 'The server failed at this request. Its log says why. Please report it.');
  };

  const app = fastify({
    bodyLimit: SERVER_LIMITS.openBodyBytes,
    requestTimeout: SERVER_LIMITS.receiveMs,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
    routerOptions: { maxParamLength: 200 },
    frameworkErrors: (_error, _request, reply) => sendError(reply, invalid("The request's path is malformed.")),
  });
  // The schemas that Fastify is given only describe. `parseCall` checks, once the caller is known to be allowed.
  app.setValidatorCompiler(() => () => true);
  app.setSerializerCompiler(() => (data) => JSON.stringify(data));
  acceptOnlyJson(app);
  app.setErrorHandler((error, request, reply) => sendError(reply, explain(request, error)));
  app.setNotFoundHandler(() => {
    throw new HttpError(404, 'invalid-input', 'There is no such route. See /api/v1/openapi.json.');
  });
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    // A load balancer asks under a name of its own.
    if (request.routeOptions.url === '/healthz') return;
    reply.raw.once('close', () => logRequest(server, request, reply, arrivals.get(request)));
    refuseOtherSites(request, await publicUrl());
  });
  await app.register(swagger, openApiOptions(createRequire(import.meta.url)('../../package.json').version));

  const load = new Load();
  /** All of this comes before the body is read. */
  const admit = async (route: GuardedRoute, request: FastifyRequest, reply: FastifyReply) => {
    const credential = credentialOf(request, route.basic ?? false, await publicUrl());
    const arrival = {
      server,
      route,
      request,
      credential,
      caller: await server.identities.authenticate(credential, addressOf(request)),
    };
    arrivals.set(request, arrival);
    const { bodyLimit } = request.routeOptions;
    const bytes = request.headers['transfer-encoding'] ? bodyLimit : Number(request.headers['content-length'] ?? 0);
    if (bytes > bodyLimit) throw tooLarge(bodyLimit);
    if (bytes > SERVER_LIMITS.bodyBytes) await checkRule(arrival);
    load.admit(arrival.caller.name, bytes, reply);
  };

  for (const route of routes) {
    const declared = { method: route.method, url: route.path, schema: describeRoute(route) };
    if (route.rule === 'anyone') {
      app.route({ ...declared, handler: (request, reply) => route.handle(parseCall(server, route, request, reply)) });
      continue;
    }
    app.route({
      ...declared,
      bodyLimit: route.uploads ? SERVER_LIMITS.uploadBytes : SERVER_LIMITS.bodyBytes,
      onRequest: (request, reply) => admit(route, request, reply),
      async handler(request, reply) {
        const arrival = arrivals.get(request) as Arrival;
        // A body may be held back for minutes, and access may have ended since the headers came.
        arrival.caller = await server.identities.authenticate(arrival.credential);
        await load.during(reply, () => serveRoute(arrival, reply, (error) => explain(request, error)));
        return reply;
      },
    });
  }
  await serveConsole(app);
  return app;
}

/** A form cannot send JSON, and nothing that is compressed is unpacked. */
function acceptOnlyJson(app: FastifyInstance): void {
  const parse = app.getDefaultJsonParser('error', 'ignore');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (request, body, done) => {
    try {
      checkShape(body as Buffer);
    } catch (error) {
      return done(error as Error);
    }
    return body.length === 0 ? done(null, {}) : parse(request, body.toString(), done);
  });
}

/** It has the route's pattern and not its address, in which anything may have been pasted. */
function logRequest({ log }: Server, request: FastifyRequest, reply: FastifyReply, arrival: Arrival | undefined): void {
  const { method, routeOptions, ip } = request;
  const status = reply.raw.headersSent ? reply.raw.statusCode : undefined;
  if (method !== 'GET' || (status ?? 0) >= 400)
    log('info', 'Request', { method, route: routeOptions.url, status, by: arrival?.caller.name, from: ip });
}

import type { FastifyDynamicSwaggerOptions } from '@fastify/swagger';
import type { FastifySchema } from 'fastify';
import * as z from 'zod';
import { ACTIONS } from '../model/permissions.js';
import type { Route } from './route.js';
import { jsonSchema } from './schemas/collections.js';
import { pathSchema } from './schemas/common.js';

const ERROR = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

export const openApiOptions = (version: string): FastifyDynamicSwaggerOptions => ({
  openapi: {
    openapi: '3.1.0',
    info: {
      title: 'Tempeh',
      version,
      description:
        'With "Accept: text/event-stream" a route that needs a token sends events, and last a "result" or an "error".',
    },
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' }, basic: { type: 'http', scheme: 'basic' } },
    },
  },
});

/** A route as the OpenAPI document has it, from the schemas that check its requests. */
export function describeRoute(route: Route): FastifySchema {
  const { path, summary, returns, query, body, rule } = route;
  const guarded = route.rule === 'anyone' ? undefined : route;
  const headers = z.object({
    ...(guarded?.repeat && { 'Idempotency-Key': z.string().optional() }),
    ...(guarded?.numbered && { 'Last-Event-ID': z.string().optional() }),
  });
  return {
    summary,
    security: guarded ? [{ bearer: [] }, ...(guarded.basic ? [{ basic: [] }] : [])] : [],
    'x-rule': typeof rule === 'string' ? rule : { ...rule, role: ACTIONS[rule.action] },
    params: jsonSchema(pathSchema(path)),
    headers: jsonSchema(headers),
    ...(query && { querystring: jsonSchema(query) }),
    ...(body && { body: jsonSchema(body) }),
    response: { 200: { description: returns }, default: { description: 'An error', ...jsonSchema(ERROR) } },
  } as FastifySchema;
}

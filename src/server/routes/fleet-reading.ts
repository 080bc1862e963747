import * as z from 'zod';
import type { AuditEntry } from '../../model/audit.js';
import { unlessDamaged, unlessInvalid } from '../../model/errors.js';
import type { Action } from '../../model/permissions.js';
import { STATUSES } from '../../model/status.js';
import { readAuditPage } from '../../service/audit/read.js';
import { RunFolder } from '../../store/run-folder.js';
import type { Gate } from '../gate.js';
import { pageOf, paging } from '../paging.js';
import { route } from '../route.js';
import { name, names, queryFlag, queryLabels, queryList, strict, text } from '../schemas/common.js';

const rule = { action: 'read', on: 'visible' } as const;
const filter = { label: queryLabels, status: z.enum(STATUSES).optional(), needsAttention: queryFlag, where: queryList };
/** The answer has the store's keyed digest of it, with which any other text would let a caller test a guess. */
const origin = text.regex(/^(?:[/\\]|[A-Za-z]:\\)/, 'expected an absolute path');

/** The service leaves out what the session's bounds hide. */
export const fleetReadingRoutes = [
  route({
    method: 'GET',
    path: '/api/v1/instances',
    summary: 'List instances by name',
    returns: '`{items, next}`, with the items of `tempeh list --json`',
    rule,
    query: strict({ ...filter, show: queryList, ...paging }),
    async handle({ backend, query: { label: labels, after, limit, ...options } }) {
      return pageOf(await backend.list({ ...options, labels }), (one) => one.name, { after, limit });
    },
  }),
  route({
    method: 'GET',
    path: '/api/v1/counts',
    summary: 'Count instances by a field',
    returns: '`[{value, count, instances}]`, the commonest first',
    rule,
    query: strict({ field: text, ...filter }),
    handle: ({ backend, query: { field, label: labels, ...rest } }) => backend.countBy(field, { ...rest, labels }),
  }),
  route({
    method: 'GET',
    path: '/api/v1/search',
    summary: 'Find resources by id, name, address or type',
    returns: '`{items, next}`, with the items of `tempeh search --json`',
    rule,
    query: strict({ text: text.default(''), type: text.optional(), label: queryLabels, ...paging }),
    async handle({ backend, query }) {
      const hits = await backend.search(query.text, { type: query.type, labels: query.label });
      // Masked keys can make two addresses alike, so a hit is known by its place in its instance.
      const first = new Map(hits.map(({ instance }, index) => [instance, index] as const).reverse());
      const placeOf = (instance: string, index: number) => String(index - (first.get(instance) ?? 0)).padStart(8, '0');
      const keys = new Map(hits.map((hit, index) => [hit, `${hit.instance} ${placeOf(hit.instance, index)}`]));
      return pageOf(hits, (hit) => keys.get(hit) as string, query);
    },
  }),
  route({
    method: 'GET',
    path: '/api/v1/audit',
    summary: 'Read the audit trail',
    returns: '`{items, next}`, with the items of `tempeh audit --json`',
    rule,
    query: strict({
      instance: name.optional(),
      since: text.optional(),
      by: text.optional(),
      planId: name.optional(),
      newestFirst: queryFlag,
      ...paging,
    }),
    authorize: async ({ gate, query }) => query.instance === undefined || gate.instance(query.instance, 'read'),
    handle({ session, gate, query }) {
      const isVisible = visibleEntries(gate);
      const keep = async (entry: AuditEntry) => (query.planId ?? entry.planId) === entry.planId && isVisible(entry);
      return readAuditPage(session, query, { ...query, keep });
    },
  }),
  route({
    method: 'GET',
    path: '/api/v1/outlines',
    summary: 'What a rollout must know of the live instances with some labels',
    returns: 'A list of outlines',
    rule,
    query: strict({ label: queryLabels }),
    handle: ({ backend, query }) => backend.outlineLive(query.label ?? {}),
  }),
  route({
    method: 'POST',
    path: '/api/v1/manifest-outline',
    summary: "What a client must know of a manifest's instances. It changes nothing",
    returns: '`{id, instances, orphans, upstream}`',
    rule: { action: 'plan', on: 'visible' },
    uploads: true,
    body: strict({ name: name.optional(), origin, instances: names, upstream: names, takeOver: z.boolean() }),
    handle: ({ backend, body }) => backend.outlineManifest({ ...body, name: body.name }),
  }),
];

/** Tells the runs with whose every instance the caller may do this. One that cannot be read takes a grant over all. */
export function allowedRuns(gate: Gate, action: Action): (id: string) => Promise<boolean> {
  const mayAll = gate.may({ action, on: {} });
  const known = new Map<string, Promise<boolean>>();
  const look = async (id: string) => {
    const run = await unlessDamaged(new RunFolder(gate.store, id).run().catch(unlessInvalid));
    return run !== undefined && gate.mayWithRun(run, action);
  };
  return async (id) => mayAll || (known.get(id) ?? (known.set(id, look(id)).get(id) as Promise<boolean>));
}

function visibleEntries(gate: Gate): (entry: AuditEntry) => Promise<boolean> {
  const seesRun = allowedRuns(gate, 'read');
  return async ({ instance, run, by }) => {
    if (gate.seesAll) return true;
    await gate.expect(1);
    if (instance) return gate.sees(instance);
    return by === gate.caller.name || (run !== null && seesRun(run));
  };
}

import * as z from 'zod';
import { ROLES } from '../../model/access.js';
import { summariseSweep } from '../../model/sweep.js';
import type { Schedule } from '../../service/types.js';
import type { BriefSchedule } from '../../service/views/types.js';
import { each } from '../../store/each.js';
import { checkTeam } from '../checks.js';
import { pageOf, paging } from '../paging.js';
import { route } from '../route.js';
import { count, flag, labels, name, names, onlyReason, queryFlag, reason, strict, text } from '../schemas/common.js';

const rule = { action: 'administer', on: 'store' } as const;

const briefly = ({ lastSweep: sweep, ...rest }: Schedule): BriefSchedule => ({
  ...rest,
  lastSweep: sweep && { ...summariseSweep(sweep), endedAt: sweep.endedAt, error: sweep.error },
});

export const administrationRoutes = [
  route({
    method: 'GET',
    path: '/api/v1/schedules',
    summary: 'List the schedules that check only what you may see',
    returns: '`{items, next}`, with the items of `tempeh schedule list --json`',
    rule: { action: 'read', on: 'visible' },
    query: strict({ brief: queryFlag.describe('Give counts and a few names for each sweep'), ...paging }),
    async handle({ backend, gate, query }) {
      const visible = await each(await backend.listSchedules(), async (one) => {
        const sees = one.instance ? await gate.sees(one.instance) : gate.may({ action: 'read', on: one.labels });
        return sees ? (query.brief ? briefly(one) : one) : [];
      });
      return pageOf(visible.flat(), ({ id }) => id, query);
    },
  }),
  route({
    method: 'PUT',
    path: '/api/v1/schedules/:name',
    summary: 'Create a schedule, or replace all of one',
    returns: 'The schedule',
    rule,
    audit: 'schedule set',
    repeat: 'answer',
    body: strict({
      ...{ every: text, cron: text, timeZone: text, instance: name, labels },
      ...{ concurrency: count, spread: text, timeout: text, reason },
    }).partial(),
    handle: ({ backend, params, body: { reason: _, ...options } }) => backend.setSchedule(params.name, options),
  }),
  route({
    method: 'DELETE',
    path: '/api/v1/schedules/:name',
    summary: 'Remove a schedule',
    returns: 'Nothing',
    rule,
    audit: 'schedule remove',
    repeat: 'answer',
    body: onlyReason,
    handle: ({ backend, params }) => backend.removeSchedule(params.name),
  }),
  route({
    method: 'POST',
    path: '/api/v1/gc',
    summary: 'Remove old logs, journals and unused blobs',
    returns: 'As `tempeh gc --json`',
    rule,
    audit: 'gc',
    repeat: 'answer',
    body: strict({ retention: text.optional(), dryRun: flag, reason }),
    handle: ({ backend, body }) => backend.gc(body),
  }),
  route({
    method: 'GET',
    path: '/api/v1/checks',
    summary: 'Check the access file, Temporal and the workers',
    returns: 'As `tempeh doctor --json`',
    rule,
    handle: ({ server }) => checkTeam(server),
  }),
  route({
    method: 'GET',
    path: '/api/v1/tokens',
    summary: 'List tokens',
    returns: '`{items, next}`, with the items of `tempeh token list --json`',
    rule,
    query: strict(paging),
    handle: async ({ backend, query }) => pageOf(await backend.listTokens(), (token) => token.name, query),
  }),
  // Its answer is kept nowhere, so a second request finds the name taken.
  route({
    method: 'POST',
    path: '/api/v1/tokens',
    summary: 'Create a token',
    returns: '`{token}`, which is shown only now, with what it grants',
    rule,
    audit: 'token create',
    body: strict({
      ...{ name: text, role: z.enum(ROLES), labels: labels.optional() },
      ...{ pools: names.optional(), expires: text.optional(), reason },
    }),
    handle: ({ backend, body }) => backend.createToken(body),
  }),
  route({
    method: 'DELETE',
    path: '/api/v1/tokens/:name',
    summary: 'Revoke a token',
    returns: 'Nothing',
    rule,
    audit: 'token revoke',
    repeat: 'answer',
    body: onlyReason,
    handle: ({ backend, params }) => backend.revokeToken(params.name),
  }),
  route({
    method: 'GET',
    path: '/api/v1/sessions',
    summary: 'List who is signed in',
    returns: '`{items, next}`, with the items of `tempeh session list --json`',
    rule,
    query: strict(paging),
    handle: async ({ backend, query }) =>
      pageOf(await backend.listSessions(), (one) => `${one.name} ${one.createdAt}`, query),
  }),
  route({
    method: 'POST',
    path: '/api/v1/sessions/end',
    summary: "End every session under a caller's name",
    returns: '`{ended}`',
    rule,
    audit: 'session end',
    repeat: 'answer',
    body: strict({ name: text, reason }),
    handle: ({ backend, body }) => backend.endSessions(body.name),
  }),
];

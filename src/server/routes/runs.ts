import * as z from 'zod';
import { follow } from '../../client/follow.js';
import type { RunControl } from '../../service/backend.js';
import type { RunEvent, RunReport } from '../../service/fleet/types.js';
import { each } from '../../store/each.js';
import { pageOf, paging } from '../paging.js';
import { type Route, route } from '../route.js';
import { count, onlyReason, queryFlag, queryNumber, reason, strict } from '../schemas/common.js';
import { authorizeApproval } from '../steps.js';
import { allowedRuns } from './fleet-reading.js';

const RUN = '/api/v1/runs/:id';
const read = { method: 'GET', rule: { action: 'read', on: 'run' } } as const;
const steer = { method: 'POST', rule: { action: 'operate', on: 'run' }, repeat: 'answer' } as const;

export const runRoutes = [
  route({
    method: 'GET',
    path: '/api/v1/runs',
    summary: 'List runs, oldest first',
    returns: '`{items, next}`, with the items of `tempeh rollout list --json`',
    rule: { action: 'read', on: 'visible' },
    query: strict({ newestFirst: queryFlag, ...paging }),
    async handle({ backend, gate, query }) {
      const sees = allowedRuns(gate, 'read');
      const runs = await each(await backend.listRuns(), async (run) => ((await sees(run.id)) ? run : []));
      return pageOf(runs.flat(), ({ at, id }) => `${at} ${id}`, query);
    },
  }),
  route({
    ...read,
    path: RUN,
    summary: "A run's review, and every instance's outcome so far",
    returns: 'As `tempeh rollout status --json`',
    handle: ({ backend, params }) => backend.runReport(params.id),
  }),
  route({
    ...read,
    path: `${RUN}/plans/:name`,
    summary: 'The plan that a run put up for approval for one instance',
    returns: 'A plan, or null',
    handle: ({ backend, params }) => backend.runPlan(params.id, params.name),
  }),
  route({
    ...read,
    path: `${RUN}/watch`,
    summary: 'Follow a run to its end. Each request first hears again what has happened so far',
    returns: "The run's report, after its events",
    query: strict({ events: z.stringbool().default(true) }),
    handle: ({ backend, params, query, signal, emit, streams }) =>
      follow<RunEvent, RunReport>(backend.watchRun(params.id, { events: query.events && streams }, signal), emit),
  }),
  route({
    ...read,
    path: `${RUN}/answered`,
    summary: 'Wait until a round no longer awaits approval',
    returns: 'Nothing',
    query: strict({ round: queryNumber }),
    handle: ({ backend, params, query, signal }) => backend.awaitAnswer(params.id, query.round ?? 0, signal),
  }),
  route({
    ...steer,
    path: `${RUN}/approve`,
    summary: 'Approve the round that awaits approval',
    returns: 'Its review',
    audit: 'rollout approve',
    body: strict({ round: count.optional().describe('Refuse if it is another than this'), reason }),
    authorize: ({ gate, params }) => authorizeApproval(gate, params.id),
    handle: ({ backend, params, body }) => backend.approveRun(params.id, body.round),
  }),
  route({
    ...steer,
    path: `${RUN}/answer`,
    summary: 'Approve the round that you have read, or cancel the run',
    returns: 'Nothing',
    audit: 'rollout approve',
    body: strict({ round: count, agreed: z.boolean(), reason }),
    authorize: async ({ gate, params, body }) => body.agreed && authorizeApproval(gate, params.id),
    handle: ({ backend, params, body }) => backend.answerRun(params.id, body.round, body.agreed),
  }),
  ...(['pause', 'resume', 'cancel'] as const).map(controlRoute),
];

function controlRoute(action: RunControl): Route {
  return route({
    ...steer,
    path: `${RUN}/${action}`,
    summary: `Tell a run to ${action}, and wait until it has taken that in`,
    returns: 'Nothing',
    audit: `rollout ${action}`,
    body: onlyReason,
    authorize: async ({ gate, params }) => action === 'resume' && authorizeApproval(gate, params.id),
    handle: ({ backend, params }) => backend.controlRun(params.id, action),
  });
}

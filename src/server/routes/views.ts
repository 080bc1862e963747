import * as z from 'zod';
import { invalid } from '../../model/errors.js';
import { runWorkflowId } from '../../model/fleet/run.js';
import { workflowIdOf } from '../../model/names.js';
import { needsOwnApproval } from '../../model/rules.js';
import { STATUSES } from '../../model/status.js';
import type { Backend } from '../../service/backend.js';
import { viewAttention } from '../../service/views/attention.js';
import { viewFleet } from '../../service/views/fleet.js';
import { viewOperation } from '../../service/views/operation.js';
import { differencesOf, unfinishedOf, viewPlan } from '../../service/views/plan.js';
import { readStateView, viewGraph, viewResource, viewResources } from '../../service/views/resources.js';
import { viewRun } from '../../service/views/run.js';
import { CONCERNS, type GuardedRunView, type InstanceView } from '../../service/views/types.js';
import { windowOfLines } from '../../service/views/window.js';
import { viewWorkers } from '../../service/views/workers.js';
import { instanceRefusals, runRefusals, visibleDependants } from '../refusals.js';
import { route, type Server } from '../route.js';
import { queryFlag, queryLabels, queryNumber, strict, text } from '../schemas/common.js';
import { allowedRuns } from './fleet-reading.js';

// What a screen shows. Each gives one window of something that may be large, with the counts of the whole.

const INSTANCE = '/api/v1/instances/:name';
const RUN = '/api/v1/runs/:id';
const read = <On extends string>(on: On) => ({ method: 'GET', rule: { action: 'read', on } }) as const;

const index = z.coerce.number().pipe(z.int().min(0));
const range = { offset: index.default(0), limit: z.coerce.number().pipe(z.int().min(1).max(1000)).default(50) };
const changes = strict({ ...range, text: text.optional(), action: text.optional() });
const lines = strict({ ...range, text: text.optional() });
const WINDOW = '`{total, offset, items}`';
const LINES = `${WINDOW}, each with its \`number\` and \`text\``;
const CHANGES = `${WINDOW} with the harshest changes first, and the plan's counts, outputs, notes and warnings`;

export const viewRoutes = [
  route({
    ...read('visible'),
    path: '/api/v1/fleet',
    summary: 'A window of the instances, with counts by status and module version',
    returns: `${WINDOW}, with \`statuses\`, \`versions\` and \`labels\`. In a large fleet the counts are those of \`asOf\``,
    query: strict({
      ...{ text: text.optional(), status: z.enum(STATUSES).optional(), label: queryLabels },
      ...{ version: text.optional().describe("A module's digest"), ...range },
    }),
    handle: ({ server, session, query }) => viewFleet(server.census, session.bounds?.visible, query),
  }),
  route({
    ...read('visible'),
    path: '/api/v1/attention',
    summary: 'What waits for a person',
    returns: `${WINDOW}, with \`counts\` by kind`,
    query: strict({ kind: z.enum(CONCERNS).optional(), ...range }),
    handle({ server, session, gate, query }) {
      const refusalsOf = (name: string) => instanceRefusals(gate, name);
      const reader = { scope: session.bounds?.visible, seesRun: allowedRuns(gate, 'read'), refusalsOf };
      return viewAttention(server.census, reader, query);
    },
  }),
  route({
    ...read('visible'),
    path: '/api/v1/workers',
    summary: 'Whether Temporal answers, and has seen a worker lately',
    returns: '`{outage}`, which is a sentence or null',
    handle: ({ session }) => viewWorkers(session.link),
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/overview`,
    summary: "An instance's status, and what you may do with it",
    returns: 'Its status, with `refusals` by action, `lastOperation` and `workflowUrl`',
    async handle({ server, backend, gate, params: { name } }): Promise<InstanceView> {
      const [status, record] = await Promise.all([backend.status(name), gate.recordOf(name)]);
      const isProtected = status.protect || record?.pending?.settings?.protect;
      return {
        ...status,
        lastOperation: record?.lastOperation ?? null,
        heldByProtection: Boolean(record?.pending && needsOwnApproval(record, record.pending, isProtected)),
        dependants: await visibleDependants(gate, name),
        unfinished: await unfinishedOf(gate.store, record),
        workflowUrl: await workflowUrl(server, workflowIdOf(name)),
        refusals: await instanceRefusals(gate, name),
      };
    },
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/plans/:id/changes`,
    summary: "A window of a plan's changes",
    returns: CHANGES,
    query: changes,
    handle: async ({ backend, gate, params: { name, id }, query }) =>
      viewPlan(await backend.findPlan(name, id), query, await differencesOf(gate.store, await gate.recordOf(name), id)),
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/plans/:id/lines`,
    summary: "A window of the lines of a plan's text",
    returns: LINES,
    query: lines,
    handle: async ({ backend, params, query }) =>
      windowOfLines((await backend.findPlan(params.name, params.id)).text.split('\n'), query),
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/resources`,
    summary: "A window of a state's resources, with secrets masked",
    returns: WINDOW,
    query: strict({ ...range, text: text.optional(), managed: queryFlag, version: queryNumber }),
    handle: async ({ session, params, query }) =>
      viewResources(await readStateView(session.store, params.name, query.version), query),
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/resource`,
    summary: "One resource's attributes, with secrets masked",
    returns: '`{provider, dependencies, attributes}`',
    query: strict({ index: index.describe('As `resources` gives it'), version: queryNumber }),
    handle: async ({ session, params, query }) =>
      viewResource(await readStateView(session.store, params.name, query.version), query.index),
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/graph`,
    summary: 'The dependency graph, or of a large one the part around a block',
    returns: '`{total, nodes}`',
    query: strict({ around: text.optional(), version: queryNumber }),
    handle: async ({ session, params, query }) =>
      viewGraph(await readStateView(session.store, params.name, query.version), query.around),
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/operations/:id/progress`,
    summary: 'Where an operation stands, resource by resource',
    returns: `${WINDOW}, with its \`state\``,
    query: strict(range),
    handle: ({ server, session, params, query }) => viewOperation(session.store, server.logs, params, query),
  }),
  route({
    ...read('instance'),
    path: `${INSTANCE}/operations/:id/lines`,
    summary: "A window of the lines of an operation's log",
    returns: LINES,
    query: lines,
    handle: async ({ server, params, query }) =>
      windowOfLines((await server.logs.read(params.name, params.id)).lines, query),
  }),
  route({
    ...read('run'),
    path: `${RUN}/overview`,
    summary: "A run's current round: its review in brief, and a window of each wave",
    returns: '`{progress, review, waves, troubles, refusals}`, with its status',
    query: strict({ ...range, wave: index.optional().describe('The wave that `offset` applies to, from 0') }),
    async handle({ server, session, gate, params: { id }, query }): Promise<GuardedRunView> {
      const run = await viewRun(session.store, id, query);
      return {
        ...run,
        workflowUrl: await workflowUrl(server, runWorkflowId(id)),
        refusals: await runRefusals(gate, run),
      };
    },
  }),
  route({
    ...read('run'),
    path: `${RUN}/plans/:name/changes`,
    summary: 'A window of the changes that a run put up for approval for one instance',
    returns: CHANGES,
    query: changes,
    handle: async ({ backend, params, query }) => viewPlan(await planOfRun(backend, params), query),
  }),
  route({
    ...read('run'),
    path: `${RUN}/plans/:name/lines`,
    summary: 'A window of the text of that plan',
    returns: LINES,
    query: lines,
    handle: async ({ backend, params, query }) =>
      windowOfLines((await planOfRun(backend, params)).text.split('\n'), query),
  }),
];

async function planOfRun(backend: Backend, { id, name }: { id: string; name: string }) {
  const plan = await backend.runPlan(id, name);
  if (!plan) throw invalid(`Run ${id} has made no plan for ${name}.`);
  return plan;
}

async function workflowUrl({ temporalUi, session }: Server, workflow: string): Promise<string | null> {
  if (!temporalUi) return null;
  const { namespace } = (await session.link.locate()).target;
  return `${temporalUi}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflow)}`;
}

import { follow } from '../../client/follow.js';
import { remoteState } from '../../formats/state/remote.js';
import { TempehError } from '../../model/errors.js';
import { toBase64 } from '../../model/text.js';
import { requireRecord } from '../../service/select.js';
import { readResult } from '../../store/operations.js';
import { pageOf, paging } from '../paging.js';
import { JsonText, route } from '../route.js';
import { count, name, onlyReason, queryFlag, queryNumber, reason, strict, text } from '../schemas/common.js';

const INSTANCE = '/api/v1/instances/:name';
const read = { method: 'GET', rule: { action: 'read', on: 'instance' } } as const;
/** No link or cache can set one of these off, and each goes in the audit trail. */
const reveal = { method: 'POST', rule: { action: 'administer', on: 'instance' } } as const;

export const instanceReadingRoutes = [
  route({
    ...read,
    path: INSTANCE,
    summary: "An instance's status",
    returns: 'As `tempeh status --json`',
    handle: ({ backend, params }) => backend.status(params.name),
  }),
  route({
    ...read,
    path: `${INSTANCE}/outline`,
    summary: 'What a client must know to read its own files for an instance',
    returns: 'An outline',
    handle: ({ backend, params }) => backend.outline(params.name),
  }),
  route({
    ...read,
    path: `${INSTANCE}/pending-plan`,
    summary: 'The plan that awaits approval',
    returns: 'A plan, or null',
    handle: ({ backend, params }) => backend.pendingPlan(params.name),
  }),
  route({
    ...read,
    path: `${INSTANCE}/plans/:id`,
    summary: 'A plan that made a state version, or the latest',
    returns: 'As `tempeh plan --json`',
    handle: ({ backend, params }) => backend.findPlan(params.name, params.id),
  }),
  route({
    ...read,
    path: `${INSTANCE}/history`,
    summary: 'State versions, oldest first',
    returns: '`{items, next}`, with the items of `tempeh history --json`',
    query: strict({ newestFirst: queryFlag, ...paging }),
    handle: async ({ backend, params, query }) =>
      pageOf(await backend.history(params.name), ({ version }) => String(version).padStart(10, '0'), query),
  }),
  route({
    ...read,
    path: `${INSTANCE}/outputs`,
    summary: 'Outputs, without the values of sensitive ones',
    returns: '`{json, type, sensitive}` by name. `json` is text, so that numbers keep every digit',
    query: strict({ key: text.optional(), version: queryNumber }),
    handle: ({ backend, params, query }) => backend.outputs(params.name, { ...query, showSecrets: false }),
  }),
  route({
    ...read,
    path: `${INSTANCE}/outputs.tfstate`,
    summary: 'Outputs for `terraform_remote_state` with the `http` backend',
    returns: 'A state with no resources and no sensitive outputs',
    basic: true,
    async handle({ backend, session, params }) {
      const { head } = await requireRecord(session.store, params.name);
      if (!head) throw new TempehError('refused', `${params.name} has no state yet. Apply it first.`);
      const outputs = await backend.outputs(params.name, { version: head.version, showSecrets: false });
      return new JsonText(remoteState(outputs, head.version));
    },
  }),
  route({
    ...read,
    path: `${INSTANCE}/state`,
    summary: 'Resources and outputs, with secrets masked',
    returns: '`{json}`, which is the text of `tempeh state show --json`',
    query: strict({ version: queryNumber }),
    handle: async ({ backend, params, query }) => ({ json: await backend.showState(params.name, query) }),
  }),
  route({
    ...read,
    path: `${INSTANCE}/logs`,
    summary: "An operation's log, by default the latest",
    returns: 'The events `text`, `plan` and `progress`. Without an event stream, a list of them',
    numbered: true,
    query: strict({ operationId: name.optional(), follow: queryFlag }),
    async handle({ backend, params, query, signal, emit, streams }) {
      const events: unknown[] = [];
      await follow(backend.logs(params.name, query, signal), streams ? emit : async (event) => events.push(event));
      return streams ? null : events;
    },
  }),
  route({
    ...read,
    path: `${INSTANCE}/operations/:id`,
    summary: 'Wait for an operation to end',
    returns: 'Its report, or `{failure}`',
    rule: { action: 'read', on: 'instance or new' },
    // An instance's first operation may not have made it yet, or may fail to. Then only its author sees how it ends.
    authorize: async ({ gate, params }) =>
      gate.may({ action: 'operate', on: 'any' }) || gate.instance(params.name, 'read'),
    async handle({ backend, gate, params: { name: instance, id }, signal }) {
      const ended = await backend.awaitOperation(instance, id, signal);
      const isOwn = (await readResult(gate.store, instance, id))?.asked?.by === gate.caller.name;
      if (!isOwn) await gate.instance(instance, 'read');
      return ended;
    },
  }),
  route({
    ...reveal,
    path: `${INSTANCE}/secret-outputs`,
    summary: 'Outputs, sensitive ones included',
    returns: '`{json, type, sensitive}` by name',
    audit: 'outputs',
    body: strict({ key: text.optional(), version: count.optional(), reason }),
    handle: ({ backend, params, body: { key, version } }) =>
      backend.outputs(params.name, { key, version, showSecrets: true }),
  }),
  route({
    ...reveal,
    path: `${INSTANCE}/state/pull`,
    summary: 'The state file, with its secrets',
    returns: '`{state}`, in base64',
    audit: 'state pull',
    body: strict({ version: count.optional(), reason }),
    handle: async ({ backend, params, body }) => ({ state: toBase64(await backend.pullState(params.name, body)) }),
  }),
  route({
    ...reveal,
    path: `${INSTANCE}/export`,
    summary: 'All that a plain engine needs to run the instance, with its secrets',
    returns: 'Its pinned spec, and in base64 its module, written files, pins and state',
    audit: 'export',
    body: onlyReason,
    async handle({ backend, params }) {
      const { module, written, pins, state, ...rest } = await backend.exportInstance(params.name);
      const encoded = Object.entries({ module, written, pins, state }).map(([key, one]) => [key, one && toBase64(one)]);
      return { ...rest, ...Object.fromEntries(encoded) };
    },
  }),
];

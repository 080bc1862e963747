import * as z from 'zod';
import { TempehError } from '../../model/errors.js';
import { parseSettingsChange } from '../../model/instance-settings.js';
import { type OperationKind, traitsOf } from '../../model/operation-kinds.js';
import type { Action } from '../../model/permissions.js';
import type { InstanceRecord } from '../../model/record.js';
import { toBase64 } from '../../model/text.js';
import { readKeptPlan } from '../../service/audit/plans.js';
import type { OperationCall } from '../../service/backend.js';
import { withoutOldManifest } from '../../service/operate.js';
import type { Gate } from '../gate.js';
import { relayOperation } from '../relay.js';
import { type Call, type Route, route } from '../route.js';
import { bringsCode, requireSandbox } from '../sandboxing.js';
import { listOf } from '../schemas/collections.js';
import { base64, bytesOf, count, flag, name, reason, strict, text, texts } from '../schemas/common.js';
import { upload } from '../schemas/input.js';
import { settings } from '../schemas/settings.js';
import { readUpload, refuseModuleInRollback } from '../uploads.js';

/** A key is a list of texts that tells one caller's requests apart. */
const key = listOf(text.nullable(), 10);

const FIELDS = {
  upload: upload.optional(),
  settings: settings.optional(),
  preview: flag,
  consent: flag.describe('Go ahead with whatever is planned'),
  planId: name,
  doubt: z.enum(['retry', 'dismiss']).optional(),
  interruptedAt: text.optional().describe('Refuse unless the interruption has this `at`'),
  to: count.optional().describe('A state version'),
  edit: strict({ action: z.enum(['rm', 'mv', 'taint', 'untaint']), addresses: texts, version: count.optional() }),
  state: base64.nullable().optional().describe('The state to start from. It takes an administrator'),
  force: flag,
  returnState: flag,
  log: flag.describe('Send its log as events'),
  ask: flag.describe('Send `asks` if its plan awaits approval'),
  detach: flag.describe('Answer `{operationId}` once its workflow has it'),
  key: key.optional().describe('With `detach`: run under the id that this key has'),
  reason,
};
type Field = keyof typeof FIELDS;
type Body = Partial<z.infer<z.ZodObject<typeof FIELDS>>>;

const ALWAYS: Field[] = ['log', 'ask', 'detach', 'key', 'reason'];
const OWN_STATE: Field[] = ['upload', 'state', 'force', 'returnState'];

interface Command {
  kind: OperationKind;
  action: Action;
  summary: string;
  takes: Field[];
  audit?: string;
}

/** By the last part of its path. */
const COMMANDS: Record<string, Command> = {
  plan: { kind: 'plan', action: 'plan', summary: 'Plan', takes: [...OWN_STATE, 'settings', 'preview'] },
  apply: {
    kind: 'apply',
    action: 'operate',
    summary: 'Plan, and with consent apply',
    takes: [...OWN_STATE, 'settings', 'consent'],
  },
  approve: {
    kind: 'approve',
    action: 'operate',
    summary: 'Approve the pending plan',
    takes: ['planId', 'returnState'],
  },
  reject: { kind: 'reject', action: 'operate', summary: 'Reject the pending plan', takes: ['planId'] },
  refresh: { kind: 'refresh', action: 'operate', summary: 'Refresh, and report drift', takes: OWN_STATE },
  destroy: {
    kind: 'destroy',
    action: 'operate',
    summary: 'Plan a destroy, and with consent apply it',
    takes: [...OWN_STATE, 'consent'],
  },
  recover: {
    kind: 'recover',
    action: 'operate',
    summary: 'Finish an interrupted apply or destroy',
    takes: ['upload', 'consent', 'doubt', 'interruptedAt', 'returnState'],
  },
  rollback: {
    kind: 'apply',
    action: 'operate',
    summary: "Plan an earlier version's spec, and with consent apply it",
    takes: ['upload', 'consent', 'to', 'returnState'],
  },
  forget: { kind: 'forget', action: 'administer', summary: 'Stop managing the instance', takes: [] },
  checkout: { kind: 'checkout', action: 'administer', summary: 'Check the state out', takes: [], audit: 'export' },
  edit: {
    kind: 'edit',
    action: 'administer',
    summary: 'Edit the state',
    takes: ['edit', 'preview'],
    audit: 'state edit',
  },
};

function operationRoute(command: string, { kind, action, summary, takes, audit = command }: Command): Route {
  const { engine, onlyPlans } = traitsOf(kind);
  const creates = takes.includes('settings');
  const fields = Object.fromEntries([...takes, ...ALWAYS].map((field) => [field, FIELDS[field]]));
  return route({
    method: 'POST',
    path: `/api/v1/instances/:name/${command}`,
    summary,
    returns: "The operation's report, after the events `submitted`, `text`, `plan`, `progress` and `asks`",
    rule: { action, on: creates ? 'instance or new' : 'instance' },
    audit,
    repeat: 'follow',
    numbered: true,
    ...(takes.includes('upload') && { uploads: true }),
    body: strict(fields) as z.ZodType<Body>,
    async authorize({ server, gate, params, body }) {
      const only = onlyPlans && (body.preview ? 'preview' : 'plan');
      const change = await settingsOf(gate, params.name, kind, body);
      if (engine) await gate.work(params.name, { action, settings: change, creates, only });
      // Such a caller could put any state in, and gets the next one out.
      if (body.state !== undefined || body.force || body.returnState)
        await gate.work(params.name, { action: 'administer', settings: change, creates, only });
      if (body.state || bringsCode(body.upload?.input ?? {})) await requireSandbox(server, gate);
    },
    handle: (call) => perform(call, callOf(call.params.name, command, kind, call.body)),
  });
}

/** The settings that a request carries. An approval carries those of its plan. */
async function settingsOf(gate: Gate, instance: string, kind: OperationKind, body: Body) {
  const record = await gate.recordOf(instance);
  if (kind === 'approve') return record && settingsOfPlan(gate, record, body.planId);
  const asked = body.settings && parseSettingsChange(body.settings);
  return body.upload?.input.spec?.module ? withoutOldManifest(record, asked) : asked;
}

/** A log shows a plan's id before the record has its settings, so an approval may not queue behind the making of one. */
async function settingsOfPlan({ store }: Gate, { name: instance, pending, running }: InstanceRecord, planId = '') {
  if (pending?.id === planId) return pending.settings;
  const isPlanning = running && traitsOf(running.kind).defersSettings && !running.supervised;
  // The approval of one that has been applied may be a repeated request, which gets its result.
  if (!isPlanning || (await readKeptPlan(store, instance, planId))) return undefined;
  throw new TempehError(
    'refused',
    `Plan ${planId} of ${instance} does not await approval, and a plan is being made. See \`tempeh status ${instance}\`.`,
  );
}

function callOf(instance: string, command: string, kind: OperationKind, body: Body): OperationCall {
  const { planId, preview, consent, doubt, interruptedAt, state, force, returnState, log, ask, edit, to } = body;
  if (command === 'rollback') refuseModuleInRollback(body.upload?.input);
  return {
    ...{ name: instance, kind, planId, preview, consent, doubt, interruptedAt, force, returnState, log, ask },
    state: typeof state === 'string' ? bytesOf(state) : state,
    settings: body.settings && parseSettingsChange(body.settings),
    upload: edit ? { input: { edit }, files: {} } : readUpload(body.upload),
    rollback: command === 'rollback' ? { to } : undefined,
  } as OperationCall;
}

async function perform(call: Call<unknown, Body>, operation: OperationCall) {
  const { backend, body } = call;
  if (body.detach) {
    const own = body.key && (await operationFor(call, body.key));
    return { operationId: own?.ended ? own.id : await backend.submit({ ...operation, id: own?.id }) };
  }
  const report = await relayOperation(call, (signal) => backend.operate(operation, signal));
  const { state } = report.outcome;
  return state ? { ...report, outcome: { ...report.outcome, state: toBase64(state) } } : report;
}

/** No caller can choose an id, or come by another's. */
const operationFor = ({ backend, caller, params }: Call, own: (string | null)[]) =>
  backend.operationFor(params.name, ['caller', caller.name, ...own]);

export const operationRoutes = [
  ...Object.entries(COMMANDS).map(([command, about]) => operationRoute(command, about)),
  route({
    method: 'POST',
    path: '/api/v1/instances/:name/operation-id',
    summary: 'The id that a key of yours has, for `detach`. It changes nothing',
    returns: '`{id, ended}`',
    rule: { action: 'operate', on: 'instance or new' },
    body: strict({ key }),
    handle: (call) => operationFor(call, call.body.key),
  }),
];

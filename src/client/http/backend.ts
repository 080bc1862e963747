import { checkReason } from '../../model/audit.js';
import { TempehError } from '../../model/errors.js';
import { toBase64 } from '../../model/text.js';
import type { Backend, ExportedInstance, OperationEvent, OperationReport, Outline } from '../../service/backend.js';
import type { ListOptions } from '../../service/types.js';
import { encodeAdoption, encodeOperation, encodeRows, encodeRun, encodeUpload, fromBase64 } from './encoding.js';
import type { Change, Query, ServerLink } from './server.js';

/** Stands for the name in a message about several instances. */
const SEVERAL = { name: 'NAME' };

const at = (name: string, rest = '') => `/instances/${encodeURIComponent(name)}${rest}`;
const ofRun = (id: string, rest = '') => `/runs/${encodeURIComponent(id)}${rest}`;
const pairsOf = (labels: Record<string, string> = {}) => Object.entries(labels).map((label) => label.join('='));
const filterOf = ({ labels, ...rest }: ListOptions): Query => ({ ...rest, label: pairsOf(labels) });

/** The `Backend` of a `tempeh serve`. `keys` has what `operationFor` was asked, by the id that it gave. */
export function httpBackend(server: ServerLink, reason?: string, keys = new Map<string, unknown>()): Backend {
  const withReason = (path: string, body = {}, asks?: Change['asks']) => ({ path, body: { ...body, reason }, asks });
  const change = <R>(...request: Parameters<typeof withReason>) => server.change<R>(withReason(...request));
  const remove = (path: string) => server.change({ ...withReason(path), method: 'DELETE' }).then(nothing);
  /** The server notes each attempt in the audit trail, and keeps no answer. */
  const reveal = <R>(path: string, body = {}) => server.ask<R>(path, { ...body, reason });
  return {
    because: (given) => httpBackend(server, checkReason(given), keys),

    async *operate(call, signal) {
      const { command, body } = encodeOperation(call);
      const request = withReason(at(call.name, `/${command}`), body, { name: call.name });
      for await (const event of server.stream<OperationEvent, OperationReport>(request, signal)) {
        const outcome = event.type === 'result' ? event.result.outcome : undefined;
        if (outcome?.state) outcome.state = fromBase64(outcome.state);
        yield event;
      }
    },
    adopt: ({ name, ...call }, signal) =>
      server.stream(withReason(at(name, '/adopt'), encodeAdoption(call), { name }), signal),
    adoptRows: ({ dryRun, ...call }, signal) =>
      server.stream(withReason(dryRun ? '/adopt/dry-run' : '/adopt', encodeRows(call), SEVERAL), signal),
    refreshMany: (labels, upload) => change('/refresh', { labels, upload: encodeUpload(upload) }, SEVERAL),
    check: (query) => change('/check', query, { name: query.name ?? SEVERAL.name }),
    // The server knows who is asking, so `by` is left out.
    async submit({ id, by: _, ...call }) {
      const { command, body } = encodeOperation(call);
      const key = id === undefined ? undefined : (keys.get(id) ?? [id]);
      keys.delete(id ?? '');
      const detached = { ...body, detach: true, key };
      return (await change<{ operationId: string }>(at(call.name, `/${command}`), detached, call)).operationId;
    },
    awaitOperation: (name, id, signal) => server.get(at(name, `/operations/${encodeURIComponent(id)}`), {}, signal),
    async operationFor(name, key) {
      const found = await server.ask<{ id: string; ended: boolean }>(at(name, '/operation-id'), { key });
      if (!found.ended) keys.set(found.id, key);
      return found;
    },
    requireStanding: (what) => server.get('/standing', { what }).then(nothing),

    cancel: (name, options) => change(at(name, '/cancel'), options),
    releaseCheckOut: (name) => change(at(name, '/release')).then(nothing),
    changeSettings: (name, settings) => change(at(name, '/set'), { settings }, { name }).then(nothing),
    checkInState: (name, state, { force }) =>
      change(at(name, '/state/push'), { state: toBase64(state), force }, { name }),
    restoreState: (name, version, { force }) => change(at(name, '/state/restore'), { version, force }, { name }),
    withdrawRequests: () => server.withdrawAll(),

    list: (options) => server.getAll('/instances', filterOf(options)),
    countBy: (field, filter) => server.get('/counts', { ...filterOf(filter), field }),
    search: (text, { type, labels }) => server.getAll('/search', { text, type, label: pairsOf(labels) }),
    status: (name) => server.get(at(name)),
    pendingPlan: (name) => server.get(at(name, '/pending-plan')),
    history: (name) => server.getAll(at(name, '/history')),
    outputs: (name, { showSecrets, ...query }) =>
      showSecrets ? reveal(at(name, '/secret-outputs'), query) : server.get(at(name, '/outputs'), query),
    pullState: async (name, { version }) =>
      fromBase64((await reveal<{ state: string }>(at(name, '/state/pull'), { version })).state),
    showState: async (name, { version }) => (await server.get<{ json: string }>(at(name, '/state'), { version })).json,
    logs: (name, query, signal) => server.watch(at(name, '/logs'), { ...query }, signal),
    async exportInstance(name) {
      const { module, written, pins, state, ...rest } = await reveal<ExportedInstance>(at(name, '/export'));
      const bytes = { module: fromBase64(module), pins: fromBase64(pins), state: fromBase64(state) };
      return { ...rest, ...bytes, written: written && fromBase64(written) };
    },
    audit: (query) => server.getAll('/audit', { ...query }),
    findPlan: (name, planId) => server.get(at(name, `/plans/${encodeURIComponent(planId)}`)),

    outline: (name) =>
      server.get<Outline | null>(at(name, '/outline')).then(
        (outline) => outline ?? undefined,
        (error) => (error.code === 'unknown-instance' ? undefined : Promise.reject(error)),
      ),
    outlineLive: (labels) => server.get('/outlines', { label: pairsOf(labels) }),
    outlineManifest: (manifest) => server.ask('/manifest-outline', manifest),
    // Workers trust the store's cache, so no caller may write to it.
    getParsedModule: async () => undefined,
    putParsedModule: async () => undefined,

    startRun(call, signal) {
      const path = `/${call.request.kind}${call.dryRun ? '/dry-run' : ''}`;
      return server.stream(withReason(path, encodeRun(call), 'run'), signal);
    },
    watchRun: (id, { events }, signal) => server.watch(ofRun(id, '/watch'), { events }, signal),
    answerRun: (id, round, agreed) => change(ofRun(id, '/answer'), { round, agreed }).then(nothing),
    awaitAnswer: (id, round, signal) => server.get(ofRun(id, '/answered'), { round }, signal).then(nothing),
    approveRun: (id, round) => change(ofRun(id, '/approve'), { round }),
    controlRun: (id, action) => change(ofRun(id, `/${action}`)).then(nothing),
    runReport: (id) => server.get(ofRun(id)),
    runPlan: (id, name) => server.get(ofRun(id, `/plans/${encodeURIComponent(name)}`)),
    listRuns: () => server.getAll('/runs'),

    setSchedule: (id, options) =>
      server.change({ ...withReason(`/schedules/${encodeURIComponent(id)}`, options), method: 'PUT' }),
    listSchedules: () => server.getAll('/schedules'),
    removeSchedule: (id) => remove(`/schedules/${encodeURIComponent(id)}`),

    createToken: (options) => change('/tokens', options),
    listTokens: () => server.getAll('/tokens'),
    revokeToken: (name) => remove(`/tokens/${encodeURIComponent(name)}`),
    listSessions: () => server.getAll('/sessions'),
    endSessions: (name) => change('/sessions/end', { name }),
    whoami: () => server.get('/whoami'),

    gc: (options) => change('/gc', options),
    async rotateKey() {
      throw new TempehError(
        'refused',
        'A server gives out no key and takes none. Rotate it with direct access, where TEMPEH_URL is unset and nobody is logged in.',
      );
    },
    close: () => server.close(),
  };
}

const nothing = (): void => undefined;

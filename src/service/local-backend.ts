import { checkReason } from '../model/audit.js';
import { parsedModuleCache } from '../store/module-cache.js';
import { audited, noteFailure, revealing } from './audit/record.js';
import { detailOf } from './audit/requests.js';
import type { Backend } from './backend.js';
import { pendingPlan, readOutputs } from './reading.js';
import type { Session } from './session.js';
import { instanceStatus, listInstances } from './status.js';
import { streamOf } from './stream.js';
import { withdrawAll } from './withdrawal.js';

// A command loads only what it uses, since loading is most of what a short one costs.
const operations = () => import('./operate.js');
const control = () => import('./control.js');
const states = () => import('./state.js');
const inventory = () => import('./inventory.js');
const outlines = () => import('./outline.js');
const runReports = () => import('./fleet/report.js');
const runs = () => import('./fleet/run.js');
const runWatching = () => import('./fleet/watch.js');
const earlier = () => import('./audit/earlier.js');
const schedules = () => import('./schedules.js');
const tokens = () => import('./tokens.js');
const signIns = () => import('./sign-ins.js');

/** The `Backend` in the caller's own process. */
export function localBackend(session: Session): Backend {
  const { store, settings, notice } = session;
  const parsedModules = parsedModuleCache(store);
  const ofVersion = (version: number | undefined) => detailOf(version && `version ${version}`);
  const steering = <T>(verb: string, run: string, work: () => Promise<T>) =>
    audited(
      session,
      { action: `rollout ${verb}`, run, ...((verb === 'cancel' || verb === 'pause') && { urgent: true }) },
      work,
    );
  return {
    because: (reason) => localBackend({ ...session, reason: checkReason(reason) }),

    operate: (call, signal) => streamOf(async (emit) => (await operations()).operate(session, call, emit, signal)),
    adopt: (call, signal) =>
      streamOf(async (emit) => {
        const { adopt } = await import('./adopt.js');
        return noteFailure(session, { action: 'adopt', instance: call.name }, () => adopt(session, call, emit, signal));
      }),
    adoptRows: (call, signal) =>
      streamOf(async (emit) => (await import('./adoption/rows.js')).adoptRows(session, call, emit, signal)),
    refreshMany: async (labels, upload) => (await operations()).refreshMany(session, labels, upload),
    check: async (query) => (await import('./check.js')).check(session, query),
    submit: async (call) => (await operations()).submitCall(session, call),
    awaitOperation: async (name, id, signal) => (await operations()).awaitOperation(session, name, id, signal),
    operationFor: async (name, key) => (await operations()).operationFor(store, name, key),
    requireStanding: (what) => session.link.requireStanding(what),

    cancel: async (name, options) => (await control()).cancel(session, name, options),
    releaseCheckOut: async (name) => (await control()).releaseCheckOut(session, name),
    changeSettings: async (name, change) => (await control()).changeSettings(session, name, change),
    checkInState: async (name, state, options) => (await states()).checkInState(session, name, state, options),
    restoreState: async (name, version, options) => (await states()).restoreState(session, name, version, options),
    withdrawRequests: () => withdrawAll(session),

    list: async (options) =>
      options.show || options.where
        ? (await inventory()).listByFields(session, options)
        : listInstances(session, options),
    countBy: async (field, filter) => (await inventory()).countInstances(session, field, filter),
    search: async (text, options) => (await import('./search.js')).search(session, text, options),
    status: (name) => instanceStatus(session, name),
    pendingPlan: (name) => pendingPlan(store, name),
    history: async (name) => (await import('./history.js')).readHistory(store, name),
    outputs(name, options) {
      const read = () => readOutputs(store, name, options);
      const request = {
        action: 'outputs',
        instance: name,
        detail: detailOf(options.key, 'show secrets', ofVersion(options.version)),
      };
      return options.showSecrets ? revealing(session, request, read) : read();
    },
    pullState: (name, { version }) =>
      revealing(session, { action: 'state pull', instance: name, detail: ofVersion(version) }, async () =>
        (await states()).pullState(store, name, version),
      ),
    showState: async (name, { version }) => (await states()).showState(store, name, version),
    logs: (name, query, signal) =>
      streamOf(async (emit) => (await import('./logs.js')).readLog(session, name, query, emit, signal)),
    exportInstance: (name) =>
      revealing(session, { action: 'export', instance: name }, async () =>
        (await import('./export.js')).exportInstance(store, name),
      ),
    audit: async (query) => (await import('./audit/read.js')).readAudit(session, query),
    async findPlan(name, planId) {
      await (await earlier()).takeInEarlier(store);
      return (await import('./audit/plans.js')).findPlan(store, name, planId);
    },

    outline: async (name) => (await outlines()).outline(store, name),
    outlineLive: async (labels) => (await outlines()).outlineLive(session, labels),
    outlineManifest: async (manifest) => (await outlines()).outlineManifest(session, manifest),
    getParsedModule: parsedModules.get,
    putParsedModule: parsedModules.set,

    startRun: (call, signal) =>
      streamOf(async (emit) => (await import('./fleet/start.js')).startRun(session, call, emit, signal)),
    watchRun: (id, { events }, signal) =>
      streamOf(async (emit) => (await runWatching()).watchRun(session, id, events ? emit : undefined, signal)),
    answerRun: (id, round, agreed) =>
      steering(agreed ? 'approve' : 'cancel', id, async () => (await runs()).answerRun(session, id, round, agreed)),
    awaitAnswer: async (id, round, signal) => (await runs()).awaitAnswer(store, id, round, signal),
    approveRun: (id, round) => steering('approve', id, async () => (await runs()).approveRun(session, id, round)),
    controlRun: (id, action) => steering(action, id, async () => (await runs()).controlRun(session, id, action)),
    runReport: async (id) => (await runReports()).runReport(store, id),
    runPlan: async (id, name) => (await runReports()).runPlan(store, id, name),
    listRuns: async () => (await runs()).listRuns(store),

    setSchedule: (id, options) =>
      audited(session, { action: 'schedule set', detail: id }, async () =>
        (await schedules()).setSchedule(session, id, options),
      ),
    listSchedules: async () => (await schedules()).listSchedules(session),
    removeSchedule: (id) =>
      audited(session, { action: 'schedule remove', detail: id }, async () =>
        (await schedules()).removeSchedule(session, id),
      ),

    createToken: async (options) => (await tokens()).createToken(session, options),
    listTokens: async () => (await tokens()).listTokens(session),
    revokeToken: async (name) => (await tokens()).revokeToken(session, name),
    listSessions: async () => (await signIns()).listSessions(session),
    endSessions: async (name) => (await signIns()).endSessions(session, name),
    whoami: async () => ({
      name: session.by,
      kind: 'direct',
      grants: [{ role: 'admin', labels: {} }],
      expiresAt: null,
    }),

    async gc(options) {
      const collect = async () => (await import('../store/gc.js')).collectGarbage(store, options);
      if (options.dryRun) return collect();
      const detail = detailOf(options.retention && `retention ${options.retention}`);
      return audited(session, { action: 'gc', detail, urgent: true }, async () => {
        await (await earlier()).takeInEarlier(store);
        return collect();
      });
    },
    rotateKey: (options) =>
      audited(session, { action: 'key rotate', detail: detailOf(options.retire && 'retire') }, async () =>
        (await import('../store/rotate.js')).rotateKey(store, settings, options, notice),
      ),
    close: () => session.close(),
  };
}

import { parsedModuleCache } from '../store/module-cache.js';
import type { Backend } from './backend.js';
import { cancel, changeSettings, releaseCheckOut } from './control.js';
import { runPlan, runReport } from './fleet/report.js';
import { controlRun, listRuns } from './fleet/run.js';
import { signalRun, watchRun } from './fleet/watch.js';
import { readLog } from './logs.js';
import { awaitOperation, operate, operationFor, refreshMany, submitCall } from './operate.js';
import { outline, outlineLive, outlineManifest } from './outline.js';
import { pendingPlan, readHistory, readOutputs } from './reading.js';
import { requireRecord } from './select.js';
import type { Session } from './session.js';
import { pullState, pushState, restoreState, showState } from './state.js';
import { instanceStatus, listInstances } from './status.js';
import { streamOf } from './stream.js';
import { withdrawAll } from './withdrawal.js';

/** The `Backend` in the caller's own process. What few commands need is loaded on demand. */
export function localBackend(session: Session): Backend {
  const { store, settings, notice } = session;
  const parsedModules = parsedModuleCache(store);
  const schedules = () => import('./schedules.js');
  return {
    operate: (call, signal) => streamOf((emit) => operate(session, call, emit, signal)),
    adopt: (call, signal) => streamOf(async (emit) => (await import('./adopt.js')).adopt(session, call, emit, signal)),
    refreshMany: (labels, upload) => refreshMany(session, labels, upload),
    submit: (call) => submitCall(session, call),
    awaitOperation: (name, id, signal) => awaitOperation(session, name, id, signal),
    operationFor: (name, key) => operationFor(store, name, key),
    requireStanding: (what) => session.link.requireStanding(what),

    cancel: (name, options) => cancel(session, name, options),
    releaseCheckOut: (name) => releaseCheckOut(session, name),
    changeSettings: (name, change) => changeSettings(session, name, change),
    pushState: (name, state, options) => pushState(session, name, state, options),
    restoreState: (name, version, options) => restoreState(session, name, version, options),
    withdrawRequests: () => withdrawAll(session),

    list: (filter) => listInstances(session, filter),
    status: (name) => instanceStatus(session, name),
    pendingPlan: (name) => pendingPlan(store, name),
    history: (name) => requireRecord(store, name).then(() => readHistory(store, name)),
    outputs: (name, options) => readOutputs(store, name, options),
    pullState: (name, { version }) => pullState(store, name, version),
    showState: (name, { version }) => showState(store, name, version),
    logs: (name, query, signal) => streamOf((emit) => readLog(session, name, query, emit, signal)),
    exportInstance: async (name) => (await import('./export.js')).exportInstance(store, name),

    outline: (name) => outline(store, name),
    outlineLive: (labels) => outlineLive(session, labels),
    outlineManifest: (manifest) => outlineManifest(store, manifest),
    getParsedModule: parsedModules.get,
    putParsedModule: parsedModules.set,

    startRun: (call, signal) =>
      streamOf(async (emit) => (await import('./fleet/start.js')).startRun(session, call, emit, signal)),
    watchRun: (id, { events }, signal) => streamOf((emit) => watchRun(session, id, events ? emit : undefined, signal)),
    answerRun: (id, round, agreed) =>
      agreed ? signalRun(session, id, 'approve', round) : signalRun(session, id, 'cancel'),
    controlRun: (id, action) => controlRun(session, id, action),
    runReport: (id) => runReport(store, id),
    runPlan: (id, name) => runPlan(store, id, name),
    listRuns: () => listRuns(store),

    setSchedule: async (id, options) => (await schedules()).setSchedule(session, id, options),
    listSchedules: async () => (await schedules()).listSchedules(session),
    removeSchedule: async (id) => (await schedules()).removeSchedule(session, id),

    gc: async (options) => (await import('../store/gc.js')).collectGarbage(store, options),
    rotateKey: async (options) => (await import('../store/rotate.js')).rotateKey(store, settings, options, notice),
    close: () => session.close(),
  };
}

import { parsedModuleCache } from '../store/module-cache.js';
import type { Backend } from './backend.js';
import { pendingPlan, readHistory, readOutputs } from './reading.js';
import { requireRecord } from './select.js';
import type { Session } from './session.js';
import { instanceStatus, listInstances } from './status.js';
import { streamOf } from './stream.js';
import { withdrawAll } from './withdrawal.js';

// A command loads only what it uses, since loading is most of what a short one costs.
const operations = () => import('./operate.js');
const control = () => import('./control.js');
const states = () => import('./state.js');
const outlines = () => import('./outline.js');
const runReports = () => import('./fleet/report.js');
const runs = () => import('./fleet/run.js');
const runWatching = () => import('./fleet/watch.js');
const schedules = () => import('./schedules.js');

/** The `Backend` in the caller's own process. */
export function localBackend(session: Session): Backend {
  const { store, settings, notice } = session;
  const parsedModules = parsedModuleCache(store);
  return {
    operate: (call, signal) => streamOf(async (emit) => (await operations()).operate(session, call, emit, signal)),
    adopt: (call, signal) => streamOf(async (emit) => (await import('./adopt.js')).adopt(session, call, emit, signal)),
    adoptRows: (call, signal) =>
      streamOf(async (emit) => (await import('./adoption/rows.js')).adoptRows(session, call, emit, signal)),
    refreshMany: async (labels, upload) => (await operations()).refreshMany(session, labels, upload),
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

    list: (filter) => listInstances(session, filter),
    status: (name) => instanceStatus(session, name),
    pendingPlan: (name) => pendingPlan(store, name),
    history: (name) => requireRecord(store, name).then(() => readHistory(store, name)),
    outputs: (name, options) => readOutputs(store, name, options),
    pullState: async (name, { version }) => (await states()).pullState(store, name, version),
    showState: async (name, { version }) => (await states()).showState(store, name, version),
    logs: (name, query, signal) =>
      streamOf(async (emit) => (await import('./logs.js')).readLog(session, name, query, emit, signal)),
    exportInstance: async (name) => (await import('./export.js')).exportInstance(store, name),

    outline: async (name) => (await outlines()).outline(store, name),
    outlineLive: async (labels) => (await outlines()).outlineLive(session, labels),
    outlineManifest: async (manifest) => (await outlines()).outlineManifest(store, manifest),
    getParsedModule: parsedModules.get,
    putParsedModule: parsedModules.set,

    startRun: (call, signal) =>
      streamOf(async (emit) => (await import('./fleet/start.js')).startRun(session, call, emit, signal)),
    watchRun: (id, { events }, signal) =>
      streamOf(async (emit) => (await runWatching()).watchRun(session, id, events ? emit : undefined, signal)),
    async answerRun(id, round, agreed) {
      const { signalRun } = await runWatching();
      await (agreed ? signalRun(session, id, 'approve', round) : signalRun(session, id, 'cancel'));
    },
    awaitAnswer: async (id, round, signal) => (await runs()).awaitAnswer(store, id, round, signal),
    approveRun: async (id) => (await runs()).approveRun(session, id),
    controlRun: async (id, action) => (await runs()).controlRun(session, id, action),
    runReport: async (id) => (await runReports()).runReport(store, id),
    runPlan: async (id, name) => (await runReports()).runPlan(store, id, name),
    listRuns: async () => (await runs()).listRuns(store),

    setSchedule: async (id, options) => (await schedules()).setSchedule(session, id, options),
    listSchedules: async () => (await schedules()).listSchedules(session),
    removeSchedule: async (id) => (await schedules()).removeSchedule(session, id),

    gc: async (options) => (await import('../store/gc.js')).collectGarbage(store, options),
    rotateKey: async (options) => (await import('../store/rotate.js')).rotateKey(store, settings, options, notice),
    close: () => session.close(),
  };
}

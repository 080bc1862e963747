import { plainState } from '../formats/state/saved.js';
import type { AuditNote } from '../model/audit.js';
import type { Standing } from '../model/consent.js';
import { specDifferences } from '../model/differences.js';
import { invalid, TempehError } from '../model/errors.js';
import type { OperationResult, SealedMessage, StateSignal, Stop } from '../model/messages.js';
import { type OperationInput, type PinnedSpec, resolveSpec } from '../model/pinned-spec.js';
import { type InstanceRecord, isSuperseded, newRecord, type StateVersion } from '../model/record.js';
import { Secrets } from '../model/secrets.js';
import type { BlobId } from '../model/spec.js';
import type { StateRef } from '../model/succession.js';
import { keepPlan } from '../service/audit/plans.js';
import { addNote } from '../store/audit.js';
import { Journal } from '../store/journal.js';
import { LogWriter } from '../store/log.js';
import { claim, isWithdrawn, readResult, writeResult } from '../store/operations.js';
import { linkDependant, liveDependants, readRecord, writeRecord } from '../store/records.js';
import { RunFolder } from '../store/run-folder.js';
import { restoreSeal, useSeal } from '../store/sealed.js';
import type { Store } from '../store/store.js';
import { addVersion, listVersions, readVersion } from '../store/versions.js';
import { auditResult } from './audit.js';
import type { WorkerFacts } from './contracts.js';
import { guarded } from './guard.js';
import { describeState, storeState } from './store-state.js';

export interface BeginRequest {
  name: string;
  storeId: string;
  id: string;
  /** The instance is to be destroyed, so its dependants matter. */
  ending: boolean;
  /** What the workflow takes the store to have. Left out beside a running operation, whose own saves look. */
  known: { revision: number; version: number; born: boolean } | undefined;
  /** For a request that takes effect at once. Anyone can send one, so its caller may have left no note. */
  audit?: Pick<AuditNote, 'action' | 'detail'> | undefined;
}

function storeIsBehind(name: string): TempehError {
  return new TempehError(
    'refused',
    `The store has an older record of ${name} than Temporal has, as after restoring a backup. Nothing was changed. ` +
      'To go on from the store, start the workers on an empty namespace, or with the embedded server remove ' +
      'the folder "temporal" in the home.',
  );
}

export interface SaveRequest {
  name: string;
  record: InstanceRecord | undefined;
  /** Instances that it has come to depend on. */
  links: string[];
  result: OperationResult | undefined;
}

interface Hooks {
  onResult?: ((name: string, result: OperationResult) => void) | undefined;
  /** The namespace has an instance of another store. */
  onStranger?(storeId: string): void;
}

/** The workflow's own reads and writes of the store. They run as local activities, and each can be repeated. */
export function bookkeepingActivities(store: Store, facts: WorkerFacts, { onResult, onStranger }: Hooks = {}) {
  /** Waiting is safe: the right worker, or the right setting on this one, carries on. */
  function checkStore(name: string, storeId: string): void {
    if (storeId === store.id) return;
    onStranger?.(storeId);
    throw new TempehError('unavailable', `${name} belongs to the store ${storeId}, and this worker has ${store.id}.`);
  }

  const mayRefuse = {
    describeWorker: async (): Promise<WorkerFacts> => facts,

    describeStore: async () => ({ id: store.id, location: store.location }),

    /** A version is stored before the record that names it, so `head` may be later than the record's own. */
    async loadRecord(name: string): Promise<{ record: InstanceRecord; head?: StateVersion; superseded?: boolean }> {
      const record = (await readRecord(store, name)) ?? newRecord(name, store.id);
      const later = await listVersions(store, name, record.head?.version);
      return { record, head: later.at(-1), superseded: isSuperseded(record, later) };
    },

    /** Returns nothing if the store has moved on without this workflow. */
    async beginOperation({ name, storeId, id, ending, known, audit }: BeginRequest) {
      checkStore(name, storeId);
      const [result, stored, later] = await Promise.all([
        readResult(store, name, id),
        known && readRecord(store, name),
        known && readVersion(store, name, known.version + 1),
      ]);
      const ahead = (stored?.revision ?? 0) - (known?.revision ?? 0);
      if (ahead < 0 && known?.born) throw storeIsBehind(name);
      if (ahead > 0 || later) return undefined;
      if (result) throw new TempehError('refused', `Operation ${id} of ${name} has run already. Use a new id.`);
      if ((await claim(store, name, id, 'workflow')) !== 'workflow') {
        throw new TempehError('cancelled', 'It was cancelled, or its caller gave up waiting for a worker.');
      }
      const at = new Date().toISOString();
      if (audit) await addNote(store, { ...audit, id, from: 'workflow', at, by: 'unknown', instance: name });
      return { dependants: ending ? await liveDependants(store, name) : [] };
    },

    /** Claims a request's gate, after which its caller can no longer withdraw it. */
    async passGate({
      name,
      id,
      ending,
      run,
    }: {
      name: string;
      id: string;
      ending: boolean;
      run?: string | undefined;
    }): Promise<Standing> {
      const [dependants, runEnded] = await Promise.all([
        ending ? liveDependants(store, name) : [],
        run !== undefined && new RunFolder(store, run).isOver(),
      ]);
      return { dependants, runEnded, withdrawn: (await claim(store, name, id, 'workflow', 'gate')) !== 'workflow' };
    },

    async useSeal({ message, storeId, delivery }: { message: SealedMessage; storeId: string; delivery: string }) {
      checkStore(message.instance, storeId);
      return useSeal(store, message, delivery);
    },

    restoreSeal: (message: SealedMessage) => restoreSeal(store, message),

    isWithdrawn: ({ name, id }: { name: string; id: string }) => isWithdrawn(store, name, id),

    /** Whether an input asks for anything but what is stored. To repeat the stored credentials does not. */
    async amends({ name, input, deployment }: { name: string; input: BlobId; deployment: BlobId | undefined }) {
      const { spec, moduleVersion, resolved, adopted, options = {} } = await store.getJsonBlob<OperationInput>(input);
      const { upgrade, imports = [], replace = [] } = options;
      if (moduleVersion !== undefined || resolved || adopted || upgrade || spec?.module) return true;
      if (imports.length + replace.length > 0) return true;
      if (!spec || !deployment) return spec !== undefined;
      const stored = (await store.getJsonBlob<PinnedSpec>(deployment)).spec;
      return specDifferences(stored, resolveSpec(name, stored, spec, true)).length > 0;
    },

    /** A signal's own word on its state is not taken: all is read from the bytes. */
    async inspectState({ state, inline }: Pick<StateSignal, 'state' | 'inline'>): Promise<StateRef> {
      if (!state) return storeState(store, await plainState(inline ?? ''));
      const ref = describeState(store, await store.getBlob(state.blob));
      const wrong = (['digest', 'lineage', 'serial'] as const).find((key) => (state[key] ?? ref[key]) !== ref[key]);
      if (wrong) throw invalid(`The signal's ${wrong} is not that of the state in blob ${state.blob}.`);
      return ref;
    },
  };

  const mustSucceed = {
    /** Returns nothing, and stores no result, if the store has moved on without this workflow. */
    async saveRecord({ name, record, links, result }: SaveRequest): Promise<WorkerFacts | undefined> {
      if (record) {
        checkStore(name, record.storeId);
        await linkDependant(store, name, links);
        if (!(await writeRecord(store, record))) return undefined;
      }
      if (result) await auditResult(store, name, result);
      if (result && (await writeResult(store, name, result))) onResult?.(name, result);
      return facts;
    },

    async commitVersion({ name, version, plan }: { name: string; version: StateVersion; plan?: BlobId | undefined }) {
      if (plan) await keepPlan(store, name, plan);
      return addVersion(store, name, version);
    },

    async inputsDiffer(ids: [BlobId, BlobId]): Promise<boolean> {
      const essence = async (id: BlobId) => {
        const { spec, snapshot, pins } = await store.getJsonBlob<PinnedSpec>(id);
        return JSON.stringify([{ ...spec, module: undefined }, snapshot.archive, pins]);
      };
      // A damaged spec must not keep a state from being committed.
      const [first, second] = await Promise.all(ids.map((id) => essence(id).catch(() => id)));
      return first !== second;
    },

    requestStop: ({ name, journal, how }: { name: string; journal: string; how: Stop }) =>
      new Journal(store, name, journal).requestStop(how),

    async writeLog({ name, id, text }: { name: string; id: string; text: string }): Promise<void> {
      // It comes from the workflow, which knows no secret.
      const log = new LogWriter(store, name, id, { secrets: new Secrets() });
      log.say(text);
      await log.flush();
    },
  };

  return { ...guarded(mayRefuse, ({ code }) => code === 'unavailable'), ...guarded(mustSucceed, () => true) };
}

import type { StateView } from '../formats/state/view.js';
import { invalid } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import { checkOptions } from '../model/options.js';
import { awaitResult, errorOf, runOperation, sendUpdate, stateSignal } from '../service/operations.js';
import { findVersion, openVersion, readHistory } from '../service/reading.js';
import { outcomeOf } from '../service/results.js';
import { newId, type Session } from '../service/session.js';
import type { Outcome } from '../service/types.js';
import { orWithdraw } from '../service/withdrawal.js';

interface ForceOption {
  force?: boolean | undefined;
}

/** A resource that is `removed` from the state is not destroyed: it is no longer managed. */
export interface StateChange extends Outcome {
  added: string[];
  removed: string[];
}

interface VersionOption {
  /** A number from `history`. The latest by default. */
  version?: number | undefined;
}

/** An instance's state: `instance.state`. */
export class InstanceState {
  readonly #session: Session;
  readonly #name: string;

  /** @internal */
  constructor(session: Session, name: string) {
    this.#session = session;
    this.#name = name;
  }

  /** The state file, byte for byte. It holds secrets. */
  async pull(options: VersionOption = {}): Promise<Uint8Array> {
    checkOptions('state.pull', options);
    const { version } = options;
    const { store } = this.#session;
    return store.getBlob((await findVersion(store, await this.#session.record(this.#name), version)).state.blob);
  }

  /** Resources and outputs, with secrets masked. */
  async show(options: VersionOption = {}): Promise<StateView> {
    checkOptions('state.show', options);
    const { store } = this.#session;
    const found = await findVersion(store, await this.#session.record(this.#name), options.version);
    const [{ state, view }, { viewState }] = await Promise.all([
      openVersion(store, found),
      import('../formats/state/view.js'),
    ]);
    return viewState(state, view);
  }

  /** The dependency graph, transitively reduced. */
  async graph(options: VersionOption & { format?: 'dot' | 'mermaid' | undefined } = {}): Promise<string> {
    checkOptions('state.graph', options);
    const { format = 'dot', version } = options;
    if (format !== 'dot' && format !== 'mermaid') throw invalid('A graph has the format dot or mermaid.');
    const { renderGraph } = await import('../formats/state/graph.js');
    return renderGraph(await this.show({ version }), format);
  }

  /** Checks a state in through `newState`. It must follow the stored one, unless it is forced. */
  async push(state: Uint8Array | string, options: ForceOption = {}): Promise<StateChange> {
    checkOptions('state.push', options);
    const { force } = options;
    const session = this.#session;
    const name = this.#name;
    await session.record(name);
    const [id, signal] = [newId(), await stateSignal(session, state)];
    const temporal = await session.temporal();
    // A signal has no reply, and would be acted on by whichever worker came, however late. So ask for one first.
    await sendUpdate(session, name, 'set', { id: `${id}.probe`, settings: {} });
    const result = await session.requests.track({ name, id }, () => {
      const sent = temporal.signal(name, 'newState', { ...signal, id, force, by: session.by });
      return orWithdraw(
        session,
        { name, id },
        sent.then(() => awaitResult(session, name, id)),
      );
    });
    if (result.error) throw await errorOf(session, result.error);
    return this.#describe(result);
  }

  /** Commits an old version's content under the next serial. No version is removed, and no resource is changed. */
  async restore(version: number, options: ForceOption = {}): Promise<StateChange> {
    checkOptions('state.restore', options);
    const { force } = options;
    const session = this.#session;
    const record = await session.record(this.#name);
    const [old, head] = [await this.pull({ version }), await findVersion(session.store, record)];
    const { withSerial } = await import('../formats/state/header.js');
    const state = withSerial(old, head.state.serial + 1);
    return this.#describe(await runOperation(session, this.#name, record, { kind: 'restore', state, force }));
  }

  async #describe(result: OperationResult): Promise<StateChange> {
    const { store } = this.#session;
    const outcome = await outcomeOf(store, result);
    const { changed, stateVersion } = outcome;
    const entries = changed && stateVersion ? await readHistory(store, this.#name, stateVersion) : [];
    const { added = [], removed = [] } = entries[0] ?? {};
    return { ...outcome, added, removed };
  }
}

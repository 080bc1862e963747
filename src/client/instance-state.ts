import type { StateView } from '../formats/state/view.js';
import { invalid, TempehError } from '../model/errors.js';
import type { ReasonOption } from '../model/options.js';
import type { EditAction, StateEditChange } from '../model/state-edit.js';
import type { ForceOption, StateChange, StateEditResult, VersionOption } from '../service/types.js';
import type { Connection } from './connection.js';
import { follow } from './follow.js';
import type { WatchOptions } from './types.js';

export interface StateEditOptions extends Pick<WatchOptions, 'signal' | 'reason'> {
  /** Asked before an edit that changes something is saved. Without it, the call itself is consent. */
  confirm?: ((changes: StateEditChange[]) => Promise<boolean>) | undefined;
  /** Find what it would change, and save nothing. */
  preview?: boolean | undefined;
}

/** An instance's state: `instance.state`. */
export class InstanceState {
  readonly #to: Connection;
  readonly #name: string;

  /** @internal */
  constructor(connection: Connection, name: string) {
    this.#to = connection;
    this.#name = name;
  }

  /** The state file, byte for byte. It holds secrets. */
  async pull(options: VersionOption & ReasonOption = {}): Promise<Uint8Array> {
    this.#to.checkOptions('state.pull', options);
    return this.#to.backend.because(options.reason).pullState(this.#name, { version: options.version });
  }

  /** Resources and outputs, with secrets masked. */
  async show(options: VersionOption = {}): Promise<StateView> {
    this.#to.checkOptions('state.show', options);
    const json = await this.#to.backend.showState(this.#name, options);
    return (await import('../formats/exact-json.js')).parseValue(json) as StateView;
  }

  /** The dependency graph, transitively reduced. */
  async graph(options: VersionOption & { format?: 'dot' | 'mermaid' | undefined } = {}): Promise<string> {
    this.#to.checkOptions('state.graph', options);
    const { format = 'dot', version } = options;
    if (format !== 'dot' && format !== 'mermaid') throw invalid('A graph has the format dot or mermaid.');
    const { renderGraph } = await import('../formats/state/graph.js');
    return renderGraph(await this.show({ version }), format);
  }

  /** Checks a state in through `newState`. It must follow the stored one, unless it is forced. */
  async push(state: Uint8Array | string, options: ForceOption & ReasonOption = {}): Promise<StateChange> {
    this.#to.checkOptions('state.push', options);
    return this.#to.backend.because(options.reason).checkInState(this.#name, state, { force: options.force });
  }

  /** Commits an old version's content under the next serial. No version is removed, and no resource is changed. */
  async restore(version: number, options: ForceOption & ReasonOption = {}): Promise<StateChange> {
    this.#to.checkOptions('state.restore', options);
    return this.#to.backend.because(options.reason).restoreState(this.#name, version, { force: options.force });
  }

  /** Stops managing resources or whole modules. They are not destroyed. */
  rm(addresses: string | string[], options: StateEditOptions = {}): Promise<StateEditResult> {
    return this.#edit('rm', [addresses].flat(), options);
  }

  /** Gives a resource or a module another address. */
  mv(from: string, to: string, options: StateEditOptions = {}): Promise<StateEditResult> {
    return this.#edit('mv', [from, to], options);
  }

  /** Has the next plan replace a resource. */
  taint(address: string, options: StateEditOptions = {}): Promise<StateEditResult> {
    return this.#edit('taint', [address], options);
  }

  untaint(address: string, options: StateEditOptions = {}): Promise<StateEditResult> {
    return this.#edit('untaint', [address], options);
  }

  async #edit(action: EditAction, addresses: string[], options: StateEditOptions): Promise<StateEditResult> {
    this.#to.checkOptions(`state.${action}`, options);
    const { confirm, signal, reason } = options;
    const run = async (preview: boolean | undefined, version?: number | null): Promise<StateEditResult> => {
      const upload = { input: { edit: { action, addresses, version: version ?? undefined } }, files: {} };
      const call = { name: this.#name, kind: 'edit', upload, preview } as const;
      const { outcome, edits } = await follow(this.#to.backend.because(reason).operate(call, signal), () => undefined);
      return { ...outcome, changes: edits };
    };
    if (options.preview || !confirm) return run(options.preview);

    const shown = await run(true);
    if (shown.changes.length === 0) return shown;
    if (await confirm(shown.changes)) return run(false, shown.stateVersion);
    throw new TempehError('cancelled', `The edit of ${this.#name}'s state was not approved. Nothing was changed.`);
  }
}

import type { StateView } from '../formats/state/view.js';
import { invalid } from '../model/errors.js';
import type { ForceOption, StateChange, VersionOption } from '../service/types.js';
import type { Connection } from './connection.js';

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
  async pull(options: VersionOption = {}): Promise<Uint8Array> {
    this.#to.checkOptions('state.pull', options);
    return this.#to.backend.pullState(this.#name, options);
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
  async push(state: Uint8Array | string, options: ForceOption = {}): Promise<StateChange> {
    this.#to.checkOptions('state.push', options);
    return this.#to.backend.checkInState(this.#name, state, options);
  }

  /** Commits an old version's content under the next serial. No version is removed, and no resource is changed. */
  async restore(version: number, options: ForceOption = {}): Promise<StateChange> {
    this.#to.checkOptions('state.restore', options);
    return this.#to.backend.restoreState(this.#name, version, options);
  }
}

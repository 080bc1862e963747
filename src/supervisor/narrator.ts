import type { EngineExit } from '../engine/run.js';
import { renderDiagnostics } from '../formats/diagnostics.js';
import { type DiagnosticView, explainFailure } from '../formats/failure.js';
import { secretsInState } from '../formats/state/secrets.js';
import { toUser } from '../model/address.js';
import type { EngineEvent } from '../model/events.js';
import type { LogWriter } from '../store/operations.js';

const PHASES = { apply_start: 'started', apply_complete: 'done', apply_errored: 'failed' } as const;

/** Turns the engine's events into the operation's log. Ids are left out, since a secret can be one. */
export class Narrator {
  #unread: Uint8Array | undefined;
  #suppressed = false;

  constructor(
    private readonly log: LogWriter,
    private readonly view: DiagnosticView,
  ) {}

  /** The apply makes secrets of its own, such as passwords. They are learned only when there is text to scrub. */
  sawState(state: Uint8Array): void {
    this.#unread = state;
  }

  tell({ type, hook }: EngineEvent): void {
    if (!hook?.resource) return;
    const address = toUser(hook.resource.addr, this.view);
    if (Object.hasOwn(PHASES, type)) {
      const phase = PHASES[type as keyof typeof PHASES];
      this.log.add({ type: 'progress', address, action: hook.action ?? '', phase, seconds: hook.elapsed_seconds ?? 0 });
    } else if (type === 'provision_progress' && hook.output) {
      this.#suppressed ||= hook.output.includes('output suppressed');
      this.log.say(`${address} (${hook.provisioner}): ${this.#current().secrets.scrub(hook.output)}`);
    }
  }

  /** Nobody is asked to decide after a cancel, which a person chose, but they should know what it cut short. */
  warnOfCutShort(addresses: string[]): void {
    if (addresses.length === 0) return;
    const names = addresses.map((address) => toUser(address, this.view)).join(', ');
    this.log.say(`Stopped while being created: ${names}. If one exists and is not in the state, apply with --import.`);
  }

  /** Logs the run's warnings, and explains its failure if it failed. */
  conclude(what: string, exit: EngineExit): ReturnType<typeof explainFailure> | undefined {
    const warnings = exit.diagnostics.filter(({ severity }) => severity === 'warning');
    if (warnings.length > 0) this.log.say(renderDiagnostics(warnings, this.#current()));
    return exit.code === 0 ? undefined : explainFailure(what, exit, this.#current());
  }

  #current(): DiagnosticView {
    if (this.#unread) this.view.secrets.add(secretsInState(this.#unread));
    this.#unread = undefined;
    return { ...this.view, suppressed: this.#suppressed };
  }
}

import type { EngineExit } from '../engine/run.js';
import { renderDiagnostics } from '../formats/diagnostics.js';
import { type DiagnosticView, explainFailure } from '../formats/failure.js';
import { secretsInState } from '../formats/state/secrets.js';
import { toUser } from '../model/address.js';
import { type EngineEvent, milestoneOf } from '../model/events.js';
import type { LogWriter } from '../store/log.js';

/** Turns the engine's events into the operation's log. Ids are left out, since a secret can be one. */
export class Narrator {
  #unread: Uint8Array | undefined;
  #suppressed = false;
  readonly #invokedAt = new Map<string, number>();

  constructor(
    private readonly log: LogWriter,
    private readonly view: DiagnosticView,
  ) {}

  /** The apply makes secrets of its own, such as passwords. They are learned only when there is text to scrub. */
  sawState(state: Uint8Array): void {
    this.#unread = state;
  }

  tell(event: EngineEvent): void {
    const { type, hook = {} } = event;
    const milestone = milestoneOf(event);
    if (milestone) {
      const { action, phase } = milestone;
      const address = toUser(milestone.address, this.view);
      // The engine does not time its actions.
      if (phase === 'started' && action === 'invoke') this.#invokedAt.set(address, Date.now());
      const seconds =
        hook.elapsed_seconds ?? Math.round((Date.now() - (this.#invokedAt.get(address) ?? Date.now())) / 1000);
      this.log.add({ type: 'progress', address, action, phase, seconds });
    } else if (type === 'provision_progress' && hook.resource && hook.output) {
      this.#suppressed ||= hook.output.includes('output suppressed');
      this.#quote(`${toUser(hook.resource.addr, this.view)} (${hook.provisioner})`, hook.output);
    } else if (type === 'action_progress' && typeof hook.action === 'object' && hook.message?.trim()) {
      this.#quote(toUser(hook.action.addr, this.view), hook.message.trim());
    }
  }

  /** Logs the run's warnings, and explains its failure if it failed. */
  conclude(what: string, exit: EngineExit): ReturnType<typeof explainFailure> | undefined {
    const warnings = exit.diagnostics.filter(({ severity }) => severity === 'warning');
    if (warnings.length > 0) this.log.say(renderDiagnostics(warnings, this.#current()));
    return exit.code === 0 ? undefined : explainFailure(what, exit, this.#current());
  }

  #quote(speaker: string, output: string): void {
    this.log.say(`${speaker}: ${this.#current().secrets.scrub(output)}`);
  }

  #current(): DiagnosticView {
    if (this.#unread) this.view.secrets.add(secretsInState(this.#unread));
    this.#unread = undefined;
    return { ...this.view, suppressed: this.#suppressed };
  }
}

/** Begins each refusal. One comes back only as text in the engine's diagnostics, where this marks it. */
export const REFUSED = 'Tempeh did not start this change';

/** Stands between the engine and every change that it asks of a provider. */
export class ChangeGate {
  /** Some provider died, or did not start, whether or not it had a change in hand. */
  providerLost = false;
  readonly #beforeChange: (type: string) => Promise<void>;
  readonly #held = new Set<(reason: Error) => void>();
  readonly #unanswered = new Set<{ type: string }>();
  #stopped = false;

  constructor(beforeChange: (type: string) => Promise<void>) {
    this.#beforeChange = beforeChange;
  }

  /** Calls `forward` once the change is allowed, or throws. `forward` says whether the provider answered. */
  async pass(type: string, forward: () => Promise<boolean>): Promise<void> {
    if (!this.#stopped) await this.#hold(type);
    if (this.#stopped) throw stopping();
    const change = { type };
    this.#unanswered.add(change);
    if (await forward()) this.#unanswered.delete(change);
  }

  /** A provider that has been told to stop would still run a later change to its end, so none may follow. */
  stop(): void {
    this.#stopped = true;
    for (const refuse of this.#held) refuse(stopping());
  }

  unanswered(): string[] {
    return [...this.#unanswered].map(({ type }) => type);
  }

  #hold(type: string): Promise<void> {
    return new Promise((allow, refuse) => {
      this.#held.add(refuse);
      this.#beforeChange(type)
        .then(allow, (cause: unknown) => refuse(new Error(`${REFUSED}.`, { cause })))
        .finally(() => this.#held.delete(refuse));
    });
  }
}

function stopping(): Error {
  return new Error(`${REFUSED}, because the run is stopping.`);
}

/** A `beforeChange` for a change that the plan does not show, and for a run that is to change nothing. */
export function refuseUnplanned(type: string): Promise<never> {
  return Promise.reject(new Error(`The plan that Tempeh showed has nothing of the type ${type}. Plan again.`));
}

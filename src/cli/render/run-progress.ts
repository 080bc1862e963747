import type { RunEvent } from '../../service/fleet/types.js';
import { renderReasons } from './review.js';
import { toldBy } from './run.js';
import { countInstances } from './words.js';

/** Planning a large fleet takes minutes, and must not look like a hang. */
const SILENCE_MS = 10_000;

/** Puts a fleet run's events into lines of progress, and leaves out what its review or its report says. */
export class RunLines {
  #id = '';
  #planned = 0;
  #spokeAt = Date.now();
  #reviews: ReturnType<typeof toldBy>[] = [];
  #belowReview = false;

  /** `reasons` is for a run whose report will not be shown as text. */
  constructor(private readonly options: { reasons: boolean }) {}

  /** What to say of the event, if anything. */
  describe(event: RunEvent): string | undefined {
    const text = this.#textOf(event);
    if (text === undefined) return undefined;
    const gap = this.#belowReview ? '\n' : '';
    [this.#belowReview, this.#spokeAt] = [false, Date.now()];
    return gap + text;
  }

  #textOf(event: RunEvent): string | undefined {
    switch (event.type) {
      case 'started':
        this.#id = event.id;
        return `Run id: ${event.id}`;
      case 'planned':
        this.#planned += 1;
        return Date.now() - this.#spokeAt < SILENCE_MS ? undefined : `Planned ${countInstances(this.#planned)} so far.`;
      case 'review':
        this.#reviews.push(toldBy(event.review));
        this.#belowReview = true;
        return undefined;
      case 'wave':
        return event.waves > 1 ? `Wave ${event.wave} of ${event.waves}` : undefined;
      case 'outcome':
        if (this.#reviews.some((isTold) => isTold(event))) return undefined;
        if (this.options.reasons && event.reason) return renderReasons([event]);
        return `${event.name}: ${event.outcome}${event.failingChecks && event.outcome !== 'unhealthy' ? ', with failing checks' : ''}`;
      case 'baking':
        return `Baking until ${event.until.slice(0, 19)}Z, and then checking this wave again.`;
      case 'rolling-back':
        return 'Rolling back.';
      case 'paused':
        return `Paused. To go on: tempeh rollout resume ${this.#id}`;
      case 'resumed':
        return 'Resumed.';
    }
  }
}

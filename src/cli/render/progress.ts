import type { LogEvent } from '../../index.js';
import { formatDuration } from '../../model/duration.js';
import { forTerminal, paint, say } from '../terminal.js';

type Step = Extract<LogEvent, { type: 'progress' }>;
type Live = ReturnType<typeof import('log-update').createLogUpdate>;

const VERBS: Record<string, [string, string]> = {
  create: ['creating', 'created'],
  update: ['updating', 'updated'],
  delete: ['destroying', 'destroyed'],
  read: ['reading', 'read'],
  invoke: ['invoking', 'invoked'],
};
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;

export function describeStep({ address, action, phase, seconds }: Step): string {
  const [doing, done] = VERBS[action] ?? [action, 'done'];
  if (phase === 'started') return `${address}: ${doing}`;
  return `${address}: ${phase === 'done' ? done : `${doing} failed`} after ${formatDuration(seconds * 1000)}`;
}

/** On a terminal, a live line for each change under way. In a pipe, a plain line as each starts and ends. */
export class ProgressLines {
  readonly #running = new Map<string, { step: Step; since: number }>();
  #timer: NodeJS.Timeout | undefined;

  private constructor(private readonly live: Live | undefined) {}

  static async start(): Promise<ProgressLines> {
    const fancy = process.stderr.isTTY && process.env.TERM !== 'dumb';
    return new ProgressLines(
      fancy ? (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true }) : undefined,
    );
  }

  show(event: Exclude<LogEvent, { type: 'plan' }>): void {
    this.live?.clear();
    if (event.type === 'text') say(event.text);
    else if (!this.live) say(describeStep(event));
    else if (event.phase === 'started')
      this.#running.set(`${event.action} ${event.address}`, { step: event, since: Date.now() });
    else {
      this.#running.delete(`${event.action} ${event.address}`);
      const mark = event.phase === 'done' ? paint('green', '✓', process.stderr) : paint('red', '✗', process.stderr);
      say(`${mark} ${describeStep(event)}`);
    }
    this.#draw();
  }

  end(): void {
    this.#running.clear();
    this.#draw();
  }

  #draw(): void {
    clearTimeout(this.#timer);
    if (this.#running.size === 0) {
      this.live?.clear();
      return;
    }
    const now = Date.now();
    const frame = paint('cyan', SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length] ?? '', process.stderr);
    const lines = [...this.#running.values()].map(
      ({ step, since }) => `${frame} ${describeStep(step)} (${formatDuration(now - since)})`,
    );
    this.live?.(forTerminal(lines.join('\n')));
    this.#timer = setTimeout(() => this.#draw(), FRAME_MS);
  }
}

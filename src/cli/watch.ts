import type { WatchOptions } from '../client/types.js';
import type { Instance, Plan } from '../index.js';
import { asking } from './asking.js';
import { renderPlan, renderWarning } from './render/plan.js';
import { ProgressLines } from './render/progress.js';
import { ask, print, say } from './terminal.js';

/** Asks at the prompt. */
type Confirm = (plan: Plan) => Promise<boolean>;

/** Runs a command that starts operations, and shows their log. */
export function watching(
  name: string,
  flags: { json?: boolean; reason?: string },
  work: (instance: Instance, watch: WatchOptions, confirm: Confirm) => Promise<void>,
): Promise<void> {
  return asking(name, async (tempeh, signal) => {
    const instance = tempeh.instance(name);
    const progress = await ProgressLines.start();
    const watch: WatchOptions = {
      signal,
      reason: flags.reason,
      onLog(event) {
        if (event.type !== 'plan') progress.show(event);
        else if (flags.json) say([event.plan.text, ...event.plan.warnings.map(renderWarning)].join('\n\n'));
        else print(renderPlan(event.plan));
      },
    };
    const confirm: Confirm = (plan) => ask(`${plan.destroy ? 'Destroy' : 'Apply this plan to'} ${name}?`);
    await work(instance, watch, confirm).finally(() => progress.end());
  });
}

import type { Command } from 'commander';
import { invalid } from '../../model/errors.js';
import { withTempeh } from '../connect.js';
import { command } from '../flags.js';
import { renderAudit } from '../render/audit.js';
import { renderPlan } from '../render/plan.js';
import { report } from '../terminal.js';

interface Flags {
  json?: boolean;
  since?: string;
  by?: string;
  plan?: string;
}

export function addAuditCommand(program: Command): void {
  command(program, 'audit [name]', 'show who asked for what, and what became of it')
    .option('--since <age|time>', 'only from then on, such as 30d or 2026-01-31')
    .option('--by <who>', 'only what this person asked for or approved')
    .option('--plan <id>', "show one of the instance's plans instead, masked")
    .action((instance: string | undefined, { since, by, plan: planId, ...flags }: Flags) =>
      withTempeh(async (tempeh) => {
        if (planId === undefined) {
          const entries = await tempeh.audit({ instance, since, by });
          return report(flags, entries, () => renderAudit(entries));
        }
        if (instance === undefined) throw invalid('Name the instance whose plan it is: tempeh audit NAME --plan ID');
        const plan = await tempeh.instance(instance).findPlan(planId);
        await report(flags, plan, () => renderPlan(plan));
      }),
    );
}

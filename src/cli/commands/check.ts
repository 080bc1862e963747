import type { Command } from 'commander';
import type { CheckedInstance } from '../../index.js';
import { countOutcomes } from '../../model/sweep.js';
import { asking } from '../asking.js';
import { auditedCommand, many, pairs } from '../flags.js';
import { report, table } from '../terminal.js';

interface Flags {
  json?: boolean;
  reason?: string;
  label?: string[];
  full?: boolean;
  detailedExitcode?: boolean;
}

export function addCheckCommand(program: Command): void {
  auditedCommand(program, 'check [name]', 'look for drift as a schedule would: quickly where it can, healing if set to')
    .option('--label <key=value>', 'check every instance with this label, in place of a name', many)
    .option('--full', 'run the engine, even where a quick check would do')
    .option('--detailed-exitcode', 'exit 2 if there is drift, or was before a heal; else 1 if a check was skipped')
    .action((name: string | undefined, { full, reason, ...flags }: Flags) =>
      asking(name, async (tempeh) => {
        const checked = await tempeh.check({ name, labels: pairs('--label', flags.label), full, reason });
        await report(flags, checked, () => renderChecked(checked));
        const has = (...outcomes: string[]) => checked.some(({ outcome }) => outcomes.includes(outcome));
        if (has('failed') || (flags.detailedExitcode && has('skipped') && !has('drifted', 'healed')))
          process.exitCode = 1;
        else if (flags.detailedExitcode && has('drifted', 'healed')) process.exitCode = 2;
      }),
    );
}

function renderChecked(checked: CheckedInstance[]): string {
  const rows = checked.map(({ name, outcome, quick, reason, failingChecks }) => {
    const failing = failingChecks ? `Failing: ${failingChecks.join(', ')}. ` : '';
    const note = reason ?? (outcome === 'drifted' || failing ? `${failing}See \`tempeh status ${name}\`.` : '');
    return [name, outcome, outcome === 'skipped' ? '-' : quick ? 'quick' : 'full', note];
  });
  return `${table([['NAME', 'OUTCOME', 'CHECK', 'NOTE'], ...rows])}\n\nInstances: ${countOutcomes(checked)}.`;
}

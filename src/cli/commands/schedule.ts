import type { Command } from 'commander';
import type { ScheduleOptions } from '../../index.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, command, many, pairs, wholeNumber } from '../flags.js';
import { describeSchedule, renderSchedules } from '../render/schedule.js';
import { report } from '../terminal.js';

interface Flags {
  json?: boolean;
  reason?: string;
}

export function addScheduleCommands(program: Command): void {
  const schedule = program.command('schedule').description('check instances for drift on a schedule');
  auditedCommand(schedule, 'set <id>', 'create or replace a schedule; it checks every instance unless told which')
    .option('--every <interval>', 'such as 6h; at least 5s')
    .option('--cron <expression>', 'such as "0 6 * * mon-fri"')
    .option('--time-zone <zone>', 'the zone of --cron; UTC by default')
    .option('--instance <name>', 'check only this instance')
    .option('--label <key=value>', 'check the instances that have this label at each sweep', many)
    .option('--concurrency <n>', 'how many checks run at once; 4 by default', wholeNumber)
    .option('--spread <duration>', 'start the checks evenly over this time; 0s for no pause')
    .option('--timeout <duration>', 'give up on a check after this long; 30m by default')
    .action((id: string, { json, label, ...options }: Flags & ScheduleOptions & { label?: string[] }) =>
      withTempeh(async (tempeh) => {
        const set = await tempeh.schedules.set(id, { ...options, labels: pairs('--label', label) });
        await report({ json: json ?? false }, set, () => describeSchedule(set));
      }),
    );
  command(schedule, 'list', 'list schedules, with what each last found').action((flags: Flags) =>
    withTempeh(async (tempeh) => {
      const schedules = await tempeh.schedules.list();
      await report(flags, schedules, () => renderSchedules(schedules));
    }),
  );
  auditedCommand(schedule, 'remove <id>', 'remove a schedule, and end its sweep').action((id: string, flags: Flags) =>
    withTempeh(async (tempeh) => {
      await tempeh.schedules.remove(id, { reason: flags.reason });
      await report(flags, { id, removed: true }, () => `Removed the schedule ${id}.`);
    }),
  );
}

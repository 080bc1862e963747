import { type Command, Option } from 'commander';
import type { SettingsOptions } from '../../index.js';
import { invalid, TempehError } from '../../model/errors.js';
import { asking } from '../asking.js';
import { withTempeh } from '../connect.js';
import { command, labelChanges, many } from '../flags.js';
import { isHeldBack, renderStatus } from '../render/instance.js';
import { ask, canAsk, needsConsent, report, say } from '../terminal.js';

type SetFlags = Pick<SettingsOptions, 'protect' | 'onDoubt' | 'onDrift'> & {
  json?: boolean;
  label?: string[];
  ttl?: string;
  timeout?: string;
  pool?: string;
};

export function addControlCommands(program: Command): void {
  command(program, 'cancel <name>', 'stop the running operation and keep its state, or give up a check-out')
    .option('--force', 'kill the engine; changes in flight are left in doubt')
    .action(cancel);
  command(program, 'set <name>', "change an instance's settings")
    .option('--label <key=value>', 'set a label; an empty value removes it', many)
    .option('--protect', 'refuse destroy, and make deletions need an approval of their own')
    .option('--no-protect', 'lift that')
    .option('--ttl <duration|none>', 'destroy it after this long, such as 48h')
    .addOption(new Option('--on-doubt <action>', 'when a crash leaves a create in doubt').choices(['wait', 'retry']))
    .addOption(new Option('--on-drift <action>', 'when a scheduled check finds drift').choices(['report', 'heal']))
    .option('--timeout <duration|default>', 'stop an operation after this long')
    .option('--pool <name|default>', 'run it only on workers of this pool')
    .action(set);
  command(program, 'forget <name>', 'stop managing it; its resources and history stay')
    .option('-y, --yes', 'do not ask')
    .action(forget);
}

function cancel(name: string, flags: { json?: boolean; force?: boolean }): Promise<void> {
  return withTempeh(async (tempeh) => {
    const instance = tempeh.instance(name);
    const { operation } = await instance.status();
    if (operation && !flags.force) say(`Stopping the ${operation.kind} of ${name}. If it hangs, add --force.`);
    const { cancelled } = await instance.cancel({ force: flags.force });
    // Cancelling a first plan leaves no instance behind.
    const { status, nextStep } = await instance.status().catch(() => ({ status: 'new', nextStep: null }));
    const done =
      cancelled === 'operation' ? 'Cancelled.' : cancelled ? 'Gave up the check-out.' : 'Nothing is running.';
    await report(
      flags,
      { name, cancelled, status },
      () => `${done} ${name} is ${status}.${nextStep ? ` Next: ${nextStep}` : ''}`,
    );
  });
}

function set(name: string, { json, ...flags }: SetFlags): Promise<void> {
  if (Object.keys(flags).length === 0) throw invalid('Give set something to change. See `tempeh set --help`.');
  const { label, ttl, timeout, ...rest } = flags;
  const unless = (value: string | undefined, none: string) => (value === none ? null : value);
  const settings = {
    ...rest,
    labels: labelChanges(label),
    ttl: unless(ttl, 'none'),
    timeout: unless(timeout, 'default'),
  };
  return asking(name, async (tempeh) => {
    const instance = tempeh.instance(name);
    if (flags.protect === false && ttl === undefined && isHeldBack(await instance.status())) {
      say(`The time to live of ${name} is over, so without protection it is destroyed. Add --ttl none to keep it.`);
      if (canAsk() && !(await ask(`Let ${name} be destroyed?`)))
        throw new TempehError('cancelled', 'Nothing was changed.');
    }
    await instance.set(settings);
    const status = await instance.status();
    await report({ json }, status, () => renderStatus(status));
  });
}

function forget(name: string, flags: { json?: boolean; yes?: boolean }): Promise<void> {
  return asking(name, async (tempeh) => {
    const instance = tempeh.instance(name);
    await instance.status();
    if (!flags.yes && !canAsk()) throw needsConsent(`Forgetting ${name}`);
    if (!flags.yes && !(await ask(`Stop managing ${name}, and leave its resources as they are?`))) {
      throw new TempehError('cancelled', 'Nothing was changed.');
    }
    await instance.forget();
    await report(flags, { name, status: 'forgotten' }, () => `Forgot ${name}. Its resources and its history stay.`);
  });
}

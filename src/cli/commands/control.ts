import { type Command, Option } from 'commander';
import { invalid, TempehError } from '../../model/errors.js';
import { SETTINGS, type Setting, type SettingsOptions } from '../../model/instance-settings.js';
import { type OperationKind, traitsOf } from '../../model/operation-kinds.js';
import { asking } from '../asking.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, labelChanges, many, wholeNumber } from '../flags.js';
import { isHeldBack, renderStatus } from '../render/instance.js';
import { ask, canAsk, needsConsent, report, say } from '../terminal.js';

type SetFlags = Omit<SettingsOptions, 'labels'> & { json?: boolean; reason?: string; label?: string[] };

function optionsOf([name, setting]: [string, Setting]): Option[] {
  const flag = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  switch (setting.type) {
    case 'flag':
      return [new Option(`--${flag}`, setting.help), new Option(`--no-${flag}`, setting.lift)];
    case 'choice':
      return [new Option(`--${flag} <action>`, setting.help).choices(setting.choices)];
    case 'count':
      return [new Option(`--${flag} <n>`, setting.help).argParser(wholeNumber)];
    case 'addresses':
      return [new Option(`--${flag} <address|${setting.none}>`, `${setting.help}; give all of them`).argParser(many)];
    default:
      return [new Option(`--${flag} <${setting.type}|${setting.none}>`, setting.help)];
  }
}

export function addControlCommands(program: Command): void {
  auditedCommand(program, 'cancel <name>', 'stop the running operation and keep its state, or give up a check-out')
    .option('--force', 'kill the engine; changes in flight are left in doubt')
    .action(cancel);
  const setCommand = auditedCommand(program, 'set <name>', "change an instance's settings")
    .option('--label <key=value>', 'set a label; an empty value removes it', many)
    .action(set);
  for (const option of SETTINGS.flatMap(optionsOf)) setCommand.addOption(option);
  auditedCommand(program, 'forget <name>', 'stop managing it; its resources and history stay')
    .option('-y, --yes', 'do not ask')
    .action(forget);
}

function cancel(name: string, flags: { json?: boolean; reason?: string; force?: boolean }): Promise<void> {
  return withTempeh(async (tempeh) => {
    const instance = tempeh.instance(name);
    const { operation } = await instance.status();
    if (operation && !flags.force)
      say(`Stopping the ${traitsOf(operation.kind as OperationKind).noun} of ${name}. If it hangs, add --force.`);
    const { cancelled } = await instance.cancel({ force: flags.force, reason: flags.reason });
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

function set(name: string, { json, reason, ...flags }: SetFlags): Promise<void> {
  if (Object.keys(flags).length === 0) throw invalid('Give set something to change. See `tempeh set --help`.');
  const { label, ...given } = flags;
  const cleared = SETTINGS.filter(([name, setting]) => 'none' in setting && String(given[name]) === setting.none);
  const settings = {
    ...given,
    ...Object.fromEntries(cleared.map(([name]) => [name, null])),
    labels: labelChanges(label),
  };
  return asking(name, async (tempeh) => {
    const instance = tempeh.instance(name);
    if (flags.protect === false && flags.ttl === undefined && isHeldBack(await instance.status())) {
      say(`The time to live of ${name} is over, so without protection it is destroyed. Add --ttl none to keep it.`);
      if (canAsk() && !(await ask(`Let ${name} be destroyed?`)))
        throw new TempehError('cancelled', 'Nothing was changed.');
    }
    await instance.set({ ...settings, reason });
    const status = await instance.status();
    await report({ json }, status, () => renderStatus(status));
  });
}

function forget(name: string, flags: { json?: boolean; reason?: string; yes?: boolean }): Promise<void> {
  return asking(name, async (tempeh) => {
    const instance = tempeh.instance(name);
    await instance.status();
    if (!flags.yes && !canAsk()) throw needsConsent(`Forgetting ${name}`);
    if (!flags.yes && !(await ask(`Stop managing ${name}, and leave its resources as they are?`))) {
      throw new TempehError('cancelled', 'Nothing was changed.');
    }
    await instance.forget({ reason: flags.reason });
    await report(flags, { name, status: 'forgotten' }, () => `Forgot ${name}. Its resources and its history stay.`);
  });
}

import type { Command } from 'commander';
import type { InstanceState, StateEditOptions } from '../../client/instance-state.js';
import type { StateEditChange } from '../../model/state-edit.js';
import type { StateEditResult } from '../../service/types.js';
import { asking } from '../asking.js';
import { auditedCommand } from '../flags.js';
import { ask, canAsk, needsConsent, print, report, say } from '../terminal.js';

interface Flags {
  json?: boolean;
  reason?: string;
  yes?: boolean;
}

type Edit = (state: InstanceState, options: StateEditOptions) => Promise<StateEditResult>;

const AFTERWARDS: Record<StateEditChange['action'], string> = {
  forget: 'What is forgotten is not destroyed. While the module declares it, the next plan creates it again.',
  move: 'The module must declare the new address, or the next plan deletes what is there.',
  taint: 'The next plan replaces it.',
  untaint: 'The next plan no longer replaces it for being tainted.',
};

export function addEditCommands(state: Command): void {
  const add = (usage: string, description: string) =>
    auditedCommand(state, usage, description).option('-y, --yes', 'go ahead without asking');
  add('rm <name> <addresses...>', 'stop managing resources, and leave them as they are').action(
    (name: string, addresses: string[], flags: Flags) => edit(name, flags, (of, options) => of.rm(addresses, options)),
  );
  add('mv <name> <from> <to>', 'give a resource or a module another address').action(
    (name: string, from: string, to: string, flags: Flags) =>
      edit(name, flags, (of, options) => of.mv(from, to, options)),
  );
  add('taint <name> <address>', 'have the next plan replace a resource').action(
    (name: string, address: string, flags: Flags) => edit(name, flags, (of, options) => of.taint(address, options)),
  );
  add('untaint <name> <address>', 'take that mark off a resource').action(
    (name: string, address: string, flags: Flags) => edit(name, flags, (of, options) => of.untaint(address, options)),
  );
}

function edit(name: string, flags: Flags, run: Edit): Promise<void> {
  return asking(name, async (tempeh, signal) => {
    const instance = tempeh.instance(name);
    const pending = await instance.pendingPlan().catch(() => null);
    const show = (changes: StateEditChange[]) => {
      (flags.json ? say : print)(renderEdits(changes));
      if (pending) say(`This voids plan ${pending.planId}, the pending one.`);
    };
    const confirm = async (changes: StateEditChange[]) => {
      show(changes);
      if (!canAsk()) throw needsConsent(`Editing the state of ${name}`);
      return ask(`Save this state of ${name}?`);
    };
    const result = await run(instance.state, {
      signal,
      reason: flags.reason,
      confirm: flags.yes ? undefined : confirm,
    });
    const { changed, changes, stateVersion } = result;
    if (flags.yes && changed) show(changes);
    await report(flags, { name, ...result }, () =>
      changed
        ? `\nSaved state version ${stateVersion} of ${name}. No resource was changed. To undo it: tempeh state restore ${name} ${Number(stateVersion) - 1}`
        : `The state of ${name} is like that already.`,
    );
  });
}

function renderEdits(changes: StateEditChange[]): string {
  const lines = changes.map(
    ({ action, address, previousAddress }) =>
      `  ${action} ${previousAddress ? `${previousAddress} to ` : ''}${address}`,
  );
  return [...lines, '', ...new Set(changes.map(({ action }) => AFTERWARDS[action]))].join('\n');
}

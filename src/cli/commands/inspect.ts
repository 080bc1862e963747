import { type Command, Option } from 'commander';
import type { LogEvent } from '../../index.js';
import { unlessDamaged } from '../../model/errors.js';
import { STATUSES, type Status } from '../../model/status.js';
import { withTempeh } from '../connect.js';
import { command, many, pairs } from '../flags.js';
import { renderHistory, renderList, renderOutputs, renderStatus } from '../render/instance.js';
import { renderPlan } from '../render/plan.js';
import { describeStep } from '../render/progress.js';
import { print, printJson, report } from '../terminal.js';

interface Flags {
  json?: boolean;
}

export function addInspectCommands(program: Command): void {
  command(program, 'list', 'list instances')
    .option('--label <key=value>', 'only those with this label', many)
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--needs-attention', 'only those that wait for a person')
    .action((flags: Flags & { label?: string[]; status?: Status; needsAttention?: boolean }) =>
      withTempeh(async (tempeh) => {
        const instances = await tempeh.list({
          status: flags.status,
          needsAttention: flags.needsAttention,
          labels: pairs('--label', flags.label),
        });
        await report(flags, instances, () =>
          renderList(instances, Boolean(flags.label || flags.status || flags.needsAttention)),
        );
      }),
    );
  command(program, 'status <name>', 'show what an instance is doing, and what it needs').action(
    (name: string, flags: Flags) =>
      withTempeh(async (tempeh) => {
        const instance = tempeh.instance(name);
        const status = await instance.status();
        await report(flags, status, async () => {
          const plan = status.pendingPlan && (await unlessDamaged(instance.pendingPlan()));
          return (await renderStatus(status)) + (plan ? `\n\nThe pending plan:\n\n${renderPlan(plan)}` : '');
        });
      }),
  );
  command(program, 'outputs <name>', "show the module's outputs")
    .option('--show-secrets', 'show sensitive values too')
    .action((name: string, flags: Flags & { showSecrets?: boolean }) =>
      withTempeh(async (tempeh) => {
        const outputs = await tempeh.instance(name).outputs({ showSecrets: flags.showSecrets });
        await report(flags, outputs, async () => (await renderOutputs(outputs)) || 'No outputs.');
      }),
    );
  command(program, 'logs <name>', 'show the log of the latest operation')
    .option('-f, --follow', 'keep printing until the operation ends')
    .option('--operation <id>', 'show the log of this operation instead')
    .action((name: string, flags: Flags & { follow?: boolean; operation?: string }) =>
      withTempeh(async (tempeh) => {
        const onLog = flags.json ? undefined : (event: LogEvent) => print(describeEvent(event));
        const events = await tempeh.instance(name).logs({ follow: flags.follow, operationId: flags.operation, onLog });
        if (flags.json) await printJson(events);
      }),
    );
  command(program, 'history <name>', "list an instance's state versions: who, when, why and what").action(
    (name: string, flags: Flags) =>
      withTempeh(async (tempeh) => {
        const entries = await tempeh.instance(name).history();
        await report(flags, entries, () => renderHistory(entries));
      }),
  );
}

function describeEvent(event: LogEvent): string {
  return event.type === 'plan' ? renderPlan(event.plan) : event.type === 'text' ? event.text : describeStep(event);
}

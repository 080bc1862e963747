import { type Command, Option } from 'commander';
import type { Instance, LogEvent, Tempeh } from '../../index.js';
import { invalid, unlessDamaged } from '../../model/errors.js';
import { STATUSES, type Status } from '../../model/status.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, command, many, pairs } from '../flags.js';
import { renderHistory, renderList, renderOutputs, renderStatus } from '../render/instance.js';
import { renderCounts, renderHits } from '../render/inventory.js';
import { renderPlan } from '../render/plan.js';
import { describeStep } from '../render/progress.js';
import { forTerminal, print, printJson, report } from '../terminal.js';

interface Flags {
  json?: boolean;
}

interface ListFlags extends Flags {
  label?: string[];
  status?: Status;
  needsAttention?: boolean;
  where?: string[];
  show?: string[];
  countBy?: string;
}

interface OutputFlags extends Flags {
  showSecrets?: boolean;
  raw?: boolean;
  reason?: string;
}

const FIELDS_HELP = `
A field is one of: status, module, moduleDigest, commit, layout, engine,
engine.name, engine.version, providers, providers.NAME, inputs, inputs.NAME,
labels.NAME. For example:

  tempeh list --count-by moduleDigest
  tempeh list --where 'providers.aws!=6' --show providers.aws,inputs.region`;

export function addInspectCommands(program: Command): void {
  command(program, 'list', 'list instances')
    .option('--label <key=value>', 'only those with this label', many)
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--needs-attention', 'only those that wait for a person')
    .option('--where <field=value>', 'only those with this value, or with != any other', many)
    .option('--show <field>', 'add a column', many)
    .addOption(new Option('--count-by <field>', 'count the instances that have each value').conflicts('show'))
    .addHelpText('after', FIELDS_HELP)
    .action((flags: ListFlags) => withTempeh((tempeh) => list(tempeh, flags)));
  command(program, 'search <text>', 'find resources in all instances, by a part of their id, name, address or type')
    .option('--type <type>', 'only resources of this type')
    .option('--label <key=value>', 'only in instances with this label', many)
    .action((text: string, flags: Flags & { type?: string; label?: string[] }) =>
      withTempeh(async (tempeh) => {
        const hits = await tempeh.search(text, { type: flags.type, labels: pairs('--label', flags.label) });
        await report(flags, hits, () => renderHits(hits));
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
  auditedCommand(program, 'outputs <name> [key]', "show the module's outputs, or the value of one")
    .option('--show-secrets', 'show sensitive values too')
    .addOption(new Option('--raw', 'print a string, number or bool with no quotes and no newline').conflicts('json'))
    .action((name: string, key: string | undefined, flags: OutputFlags) =>
      withTempeh((tempeh) => showOutputs(tempeh.instance(name), key, flags)),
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

async function list(tempeh: Tempeh, flags: ListFlags): Promise<void> {
  const { status, needsAttention, where, countBy } = flags;
  const filter = { status, needsAttention, where, labels: pairs('--label', flags.label) };
  const filtered = Boolean(flags.label || status || needsAttention || where);
  if (countBy !== undefined) {
    const counts = await tempeh.countBy(countBy, filter);
    return report(flags, counts, () => renderCounts(countBy, counts));
  }
  const instances = await tempeh.list({ ...filter, show: flags.show?.flatMap((fields) => fields.split(',')) });
  await report(flags, instances, () => renderList(instances, filtered));
}

async function showOutputs(instance: Instance, key: string | undefined, flags: OutputFlags): Promise<void> {
  const { showSecrets, raw, reason } = flags;
  if (key === undefined) {
    if (raw) throw invalid(`--raw prints one output, so name it: tempeh outputs ${instance.name} KEY --raw.`);
    const outputs = await instance.outputs({ showSecrets, reason });
    return report(flags, outputs, async () => (await renderOutputs(outputs)) || 'No outputs.');
  }
  if (!raw) return printJson(await instance.output(key, { showSecrets, reason }));
  const text = await instance.output(key, { showSecrets, raw, reason });
  // A script gets every byte, and only a terminal needs to be kept from control characters.
  process.stdout.write(process.stdout.isTTY ? forTerminal(text) : text);
}

function describeEvent(event: LogEvent): string {
  return event.type === 'plan' ? renderPlan(event.plan) : event.type === 'text' ? event.text : describeStep(event);
}

import { type Command, Option } from 'commander';
import { LIMITS } from '../../model/limits.js';
import type { StateChange } from '../../service/types.js';
import { asking } from '../asking.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, command, wholeNumber } from '../flags.js';
import { report, say } from '../terminal.js';
import { addEditCommands } from './edit-state.js';

interface Flags {
  json?: boolean;
  reason?: string;
  stateVersion?: number;
  force?: boolean;
}

const VERSION = ['--state-version <n>', 'an earlier version, from `tempeh history`', wholeNumber] as const;
const FORCE = ['--force', 'even if it does not follow the stored state; this is recorded'] as const;

/** Reads a state from a file, or from standard input for `-`. A refusal names the file. */
export async function readStateFile(file: string): Promise<Uint8Array> {
  const { plainState } = await import('../../formats/state/saved.js');
  return plainState(await readGiven(file, 'state file'), file === '-' ? 'Standard input' : file);
}

export async function readGiven(file: string, what: string): Promise<Uint8Array> {
  const { readBytes } = await import('../../formats/files/text.js');
  return readBytes(file === '-' ? '/dev/stdin' : file, { limit: LIMITS.stateBytes, what });
}

export function addStateCommands(program: Command): void {
  const state = program.command('state').description("show, edit, pull, push or restore an instance's state");
  command(state, 'show <name>', 'show resources and outputs, with secrets masked')
    .option(...VERSION)
    .action((name: string, flags: Flags) =>
      withTempeh(async (tempeh) => {
        const view = await tempeh.instance(name).state.show({ version: flags.stateVersion });
        await report(flags, view, async () =>
          (await import('../../formats/state/view.js')).renderState(view).trimEnd(),
        );
      }),
    );
  command(state, 'graph <name>', 'print the dependency graph')
    .addOption(new Option('--format <format>', 'its language').choices(['dot', 'mermaid']).default('dot'))
    .option(...VERSION)
    .action((name: string, flags: Flags & { format: 'dot' | 'mermaid' }) =>
      withTempeh(async (tempeh) => {
        const { format, stateVersion: version } = flags;
        const graph = await tempeh.instance(name).state.graph({ format, version });
        await report(flags, { format, graph }, () => graph.trimEnd());
      }),
    );
  auditedCommand(state, 'pull <name>', 'print the state file, secrets included')
    .option(...VERSION)
    .action((name: string, flags: Flags) =>
      withTempeh(async (tempeh) => {
        process.stdout.write(
          await tempeh.instance(name).state.pull({ version: flags.stateVersion, reason: flags.reason }),
        );
      }),
    );
  auditedCommand(state, 'push <name> <file>', 'store a state file as the newest version; - reads standard input')
    .option(...FORCE)
    .action((name: string, file: string, flags: Flags) =>
      asking(name, async (tempeh) => {
        const instance = tempeh.instance(name);
        await reportVersion(
          name,
          await instance.state.push(await readStateFile(file), { force: flags.force, reason: flags.reason }),
          flags,
        );
      }),
    );
  auditedCommand(
    state,
    'restore <name>',
    'store an earlier state again, as the newest; to undo a change, use `tempeh rollback`',
  )
    .argument('<version>', 'its number, from `tempeh history`', wholeNumber)
    .option(...FORCE)
    .action((name: string, version: number, flags: Flags) =>
      asking(name, async (tempeh) => {
        await reportVersion(
          name,
          await tempeh.instance(name).state.restore(version, { force: flags.force, reason: flags.reason }),
          flags,
        );
        say(
          `This is no rollback. To return its resources to that version's spec: tempeh rollback ${name} --to ${version}`,
        );
      }),
    );
  addEditCommands(state);
}

function reportVersion(name: string, outcome: StateChange, flags: Flags): Promise<void> {
  const { changed, stateVersion, added, removed } = outcome;
  if (added.length > 0) say(`Now in the state: ${added.join(', ')}.`);
  if (removed.length > 0) say(`No longer in the state, and so no longer managed: ${removed.join(', ')}.`);
  return report(flags, { name, ...outcome }, () =>
    changed
      ? `Saved state version ${stateVersion} of ${name}. No resource was changed.`
      : `${name} has that state already, as version ${stateVersion}.`,
  );
}

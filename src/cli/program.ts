import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addAuditCommand } from './commands/audit.js';
import { addChangeCommands } from './commands/change.js';
import { addCheckCommand } from './commands/check.js';
import { addControlCommands } from './commands/control.js';
import { addFleetCommands } from './commands/fleet.js';
import { addInspectCommands } from './commands/inspect.js';
import { addMaintainCommands } from './commands/maintain.js';
import { addMigrateCommands } from './commands/migrate.js';
import { addScheduleCommands } from './commands/schedule.js';
import { addServeCommands } from './commands/serve.js';
import { addStateCommands } from './commands/state.js';
import { addTeamCommands } from './commands/team.js';
import { many } from './flags.js';
import { forTerminal } from './terminal.js';

/** An unknown flag's value may be a secret. */
export const withoutValue = (message: string): string => message.replace(/('--[\w-]+)=[^\n]*'/, "$1'");

const FIRST_STEPS = `
An instance is one use of a module, with its own state, under a <name> that you
choose. To create one:

  tempeh apply NAME --module ./FOLDER --var KEY=VALUE`;

/** Declares every command. Each loads the library only when it runs, so that `--help` is instant. */
export function buildProgram(): Command {
  const program = new Command('tempeh')
    .description('Runs Terraform and OpenTofu modules as durable Temporal workflows.')
    .version(createRequire(import.meta.url)('../../package.json').version)
    .addHelpText('after', FIRST_STEPS)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for usage.')
    .configureOutput({
      outputError: (text, write) => write(forTerminal(withoutValue(text).replace(/^error:/, 'Error:'))),
    })
    .exitOverride();
  addChangeCommands(program.commandsGroup('Change an instance:'));
  addControlCommands(program);
  addFleetCommands(program.commandsGroup('Run a fleet:'));
  addCheckCommand(program);
  addScheduleCommands(program);
  addInspectCommands(program.commandsGroup('Look at instances:'));
  addAuditCommand(program);
  addStateCommands(program);
  addMigrateCommands(program.commandsGroup('Move in and out:'));
  addTeamCommands(program.commandsGroup('Work in a team:'));
  addServeCommands(program.commandsGroup('Run Tempeh:'));
  addMaintainCommands(program);
  markRepeatable(program);
  return program.helpCommand('help [command]', 'show help for a command');
}

function markRepeatable(command: Command): void {
  for (const option of command.options) if (option.parseArg === many) option.description += ' (repeatable)';
  for (const child of command.commands) markRepeatable(child);
}

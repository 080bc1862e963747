import { type Command, Option } from 'commander';
import { ROLES, type Role } from '../../model/access.js';
import { invalid } from '../../model/errors.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, command, many, pairs } from '../flags.js';
import { grantOf, renderIdentity, renderTokens, timeOf } from '../render/team.js';
import { report, say } from '../terminal.js';

interface Flags {
  json?: boolean;
  reason?: string;
}

interface CreateFlags extends Flags {
  role: Role;
  label?: string[];
  pool?: string[];
  expires?: string;
}

export function addTeamCommands(program: Command): void {
  command(program, 'whoami', 'show who you act as, and what you may do').action((flags: Flags) =>
    withTempeh(async (tempeh) => {
      const identity = await tempeh.whoami();
      await report(flags, identity, () => renderIdentity(identity));
    }),
  );
  addTokenCommands(program.command('token').description('make and revoke tokens for `tempeh serve`'));
}

function addTokenCommands(token: Command): void {
  auditedCommand(token, 'create <name>', 'make a token, and print it once')
    .addOption(new Option('--role <role>', 'what it may do').choices(ROLES).makeOptionMandatory())
    .option('--label <key=value>', 'cover only the instances that have this label', many)
    .option('--pool <name>', 'let it send work only to this pool', many)
    .option('--expires <duration>', 'how long it lasts; 90d by default')
    .action((name: string, flags: CreateFlags) =>
      withTempeh(async (tempeh) => {
        const { role, pool: pools, expires, reason } = flags;
        const made = await tempeh.tokens.create(name, { role, labels: scopeOf(flags.label), pools, expires, reason });
        if (!flags.json)
          say(`Token ${name} is ${grantOf(made)} until ${timeOf(made.expiresAt)}. It is shown only now.`);
        await report(flags, made, () => made.token);
      }),
    );
  command(token, 'list', 'list tokens, without their secrets').action((flags: Flags) =>
    withTempeh(async (tempeh) => {
      const tokens = await tempeh.tokens.list();
      await report(flags, tokens, () => renderTokens(tokens));
    }),
  );
  auditedCommand(token, 'revoke <name>', 'end a token; servers refuse it within seconds').action(
    (name: string, flags: Flags) =>
      withTempeh(async (tempeh) => {
        await tempeh.tokens.revoke(name, { reason: flags.reason });
        await report(flags, { name, revoked: true }, () => `Revoked the token ${name}.`);
      }),
  );
}

function scopeOf(texts: string[] = []): Record<string, string> {
  const labels = pairs('--label', texts);
  if (Object.keys(labels).length === new Set(texts).size) return labels;
  throw invalid('--label gives one key two values. A token covers the instances that have all of its labels.');
}

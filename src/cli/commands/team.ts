import { type Command, Option } from 'commander';
import { ROLES, type Role } from '../../model/access.js';
import { invalid } from '../../model/errors.js';
import { openInBrowser } from '../browser.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, command, many, pairs } from '../flags.js';
import { grantOf, renderIdentity, renderSessions, renderTokens, timeOf } from '../render/team.js';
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
  addLoginCommands(program);
  command(program, 'whoami', 'show who you act as, and what you may do').action((flags: Flags) =>
    withTempeh(async (tempeh) => {
      const identity = await tempeh.whoami();
      await report(flags, identity, () => renderIdentity(identity));
    }),
  );
  addTokenCommands(program.command('token').description('make and revoke tokens for `tempeh serve`'));
  addSessionCommands(program.command('session').description('see who is signed in, and sign them out'));
}

function addLoginCommands(program: Command): void {
  command(program, 'login <url>', 'sign in to a server; later commands go through it')
    .option('--with-token', 'read a token from standard input, and open no browser')
    .action(async (url: string, flags: Flags & { withToken?: boolean }) => {
      const onLink = (link: string) => {
        say(`To sign in, open this in a browser on this machine:\n\n  ${link}\n`);
        openInBrowser(link);
      };
      const way = flags.withToken ? { token: await readToken() } : { onLink };
      const signedIn = await (await import('../../client/login.js')).login(url, way, process.env);
      if (process.env.TEMPEH_TOKEN) say('TEMPEH_TOKEN is set, and commands use it instead of this login.');
      await report(flags, signedIn, () => `Signed in to ${signedIn.url} as ${renderIdentity(signedIn)}`);
    });
  command(program, 'logout', 'end the saved login, here and on its server').action(async (flags: Flags) => {
    const { url } = await (await import('../../client/login.js')).logout(process.env);
    await report(flags, { url }, () =>
      url
        ? `Signed out of ${url}. Without a login or TEMPEH_URL, commands use a store of their own.`
        : 'There is no login to end.',
    );
  });
}

async function readToken(): Promise<string> {
  if (process.stdin.isTTY) say('Paste the token, then press Enter and Ctrl-D.');
  const { readText } = await import('../../formats/files/text.js');
  const token = await readText('/dev/stdin', { limit: 1024 * 1024, what: 'token in' });
  if (token.trim()) return token;
  throw invalid('--with-token reads a token from standard input, which was empty.');
}

function addSessionCommands(session: Command): void {
  command(session, 'list', 'list the sessions of people, jobs and tokens').action((flags: Flags) =>
    withTempeh(async (tempeh) => {
      const sessions = await tempeh.sessions.list();
      await report(flags, sessions, () => renderSessions(sessions));
    }),
  );
  auditedCommand(session, 'end <name>', 'end every session under a name, such as person:ada@example.com').action(
    (name: string, flags: Flags) =>
      withTempeh(async (tempeh) => {
        const { ended } = await tempeh.sessions.end(name, { reason: flags.reason });
        await report(
          flags,
          { name, ended },
          () => `Ended ${ended} ${ended === 1 ? 'session' : 'sessions'} of ${name}.`,
        );
      }),
  );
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

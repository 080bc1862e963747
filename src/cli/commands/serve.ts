import type { Command } from 'commander';
import { nounOf } from '../../model/operation-kinds.js';
import type { ServerOptions } from '../../server/index.js';
import { command, many, wholeNumber } from '../flags.js';
import { print, report, say, table } from '../terminal.js';

/** How long a worker that is told to leave at once may take to say goodbye to Temporal. */
const LEAVE_MS = 5000;
const CONCURRENCY = [
  '--concurrency <n>',
  'how many operations run at once (default: twice the cores)',
  wholeNumber,
] as const;

interface SandboxFlags {
  sandbox?: boolean;
  sandboxPath?: string[];
  sandboxEnv?: string[];
}

const withSandboxFlags = (serving: Command) =>
  serving
    .option('--sandbox', 'keep modules from the key, the store and each other, with bubblewrap')
    .option('--sandbox-path <path>', 'a file or folder that modules may also read', many)
    .option('--sandbox-env <name>', "a variable of the worker's that modules may also read", many);

const optionsOf = <F extends SandboxFlags>({ sandboxPath, ...rest }: F) => ({ ...rest, sandboxPaths: sandboxPath });

export function addServeCommands(program: Command): void {
  withSandboxFlags(program.command('dev'))
    .description('run Temporal, its UI, a worker and the console, in the foreground')
    .option('--port <port>', "Temporal's port (default: 7233)", wholeNumber)
    .option('--ui-port <port>', "the UI's port (default: 8233)", wholeNumber)
    .option('--console-port <port>', "the console's port (default: 8421, or a free one)", wholeNumber)
    .option(...CONCURRENCY)
    .action(dev);
  withSandboxFlags(program.command('worker'))
    .description('run a worker for an existing Temporal')
    .option(...CONCURRENCY)
    .option('--pool <name>', 'run only the instances tied to this pool')
    .action(async (flags: { concurrency?: number; pool?: string } & SandboxFlags) => {
      await serve(await (await import('../../worker/index.js')).startWorker(optionsOf(flags)));
    });
  program
    .command('serve')
    .description('serve the API and the console to a team, with roles in place of the key')
    .option('--listen <host:port>', 'where to listen (default: 127.0.0.1:8420)')
    .option('--access <file>', 'who may sign in, and which CI jobs may act')
    .option('--public-url <url>', 'the address at which callers reach it, behind TLS')
    .option('--temporal-ui <url>', "the address of Temporal's UI, for the console's links")
    .option('--allow-unsandboxed', 'take modules from everyone, even while a worker has no sandbox')
    .action(async (flags: ServerOptions) => {
      await serve(await (await import('../../server/index.js')).startServer(flags));
    });
  command(program, 'doctor', 'check the engine, Temporal, workers, store, key, disk and sandbox').action(
    async (flags: { json?: boolean }) => {
      const checks = await (await import('../../index.js')).Tempeh.doctor();
      await report(flags, checks, () => table(checks.map(({ status, name, message }) => [status, name, message])));
      if (checks.some(({ status }) => status === 'failed')) process.exitCode = 1;
    },
  );
}

type DevFlags = { port?: number; uiPort?: number; consolePort?: number; concurrency?: number } & SandboxFlags;

async function dev({ consolePort, ...flags }: DevFlags): Promise<void> {
  const log = (_level: string, message: string, fields: Record<string, unknown> = {}) => {
    const { instance, kind, outcome, cause } = fields;
    if (instance && 'host' in fields) return;
    const text = instance && kind ? `${instance}: ${nounOf(String(kind))} ${outcome}` : message;
    say(`${new Date().toISOString().slice(11, 19)} ${text}${cause ? `: ${cause}` : ''}`);
  };
  const { checkConsolePort, startDevConsole } = await import('../../server/dev-console.js');
  await checkConsolePort(consolePort);
  const running = await (await import('../../worker/dev.js')).startDev({ ...optionsOf(flags), log, notice: say });
  const served = await startDevConsole({ ...running, port: consolePort, notice: say }).catch(async (error) => {
    await running.stop({ now: true });
    throw error;
  });
  print(
    `Temporal: ${running.address}\nUI:       ${running.uiUrl}\nConsole:  ${served.link}\nOther tempeh commands use it, unless they set another TEMPEH_HOME or Temporal. Ctrl-C stops it.`,
  );
  await serve(running).finally(served.stop);
}

/** The first signal drains the worker, and a second ends it at once. Either way, running applies lose nothing. */
async function serve(worker: { done: Promise<void>; stop(how: { now: boolean }): Promise<void> }): Promise<void> {
  let signals = 0;
  const stop = () => {
    signals += 1;
    if (signals > 1) setTimeout(() => process.exit(1), LEAVE_MS).unref();
    worker.stop({ now: signals > 1 }).catch(() => undefined);
  };
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, stop);
  await worker.done;
}

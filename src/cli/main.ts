#!/usr/bin/env node
import { CommanderError } from 'commander';
import { invalid, TempehError } from '../model/errors.js';
import { buildProgram, withoutValue } from './program.js';
import { flushed, print, say } from './terminal.js';

// A reader that leaves early, such as `head`, must not cut an operation short.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

try {
  await buildProgram().parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError && error.exitCode === 0)) {
    const known = error instanceof TempehError ? error : explain(error);
    // Commander has said its own piece.
    if (!(error instanceof CommanderError)) say(`Error: ${known.message}`);
    if (process.argv.includes('--json'))
      print(JSON.stringify({ error: { code: known.code, message: known.message } }, null, 2));
    process.exitCode = 1;
  }
}
await flushed();
process.exit();

function explain(error: unknown): TempehError {
  if (error instanceof CommanderError) return invalid(withoutValue(error.message).replace(/^error: /, ''));
  const { message, stack, syscall } = error as NodeJS.ErrnoException;
  if (syscall) return new TempehError('unavailable', `${message}.`);
  return new TempehError(
    'internal',
    process.env.TEMPEH_DEBUG ? `${stack}` : `${message}. Set TEMPEH_DEBUG=1 for a stack trace, and please report it.`,
  );
}

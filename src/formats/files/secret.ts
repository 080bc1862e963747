import { invalid } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { readText } from './text.js';

/** Reads a secret from `env:VAR` or `file:PATH`. `what` names it in errors, which never quote a value. */
export async function readSecret(
  what: string,
  source: string,
  env: Record<string, string | undefined>,
): Promise<string> {
  if (source.startsWith('env:')) {
    const value = env[source.slice(4)];
    if (value === undefined)
      throw invalid(`${what} reads the environment variable ${source.slice(4)}, which is not set.`);
    return value;
  }
  if (!source.startsWith('file:')) {
    throw invalid(
      `${what} must be given as env:VAR or file:PATH. A value on the command line is visible to other users.`,
    );
  }
  const text = await readText(source.slice(5), { limit: LIMITS.inputBytes, what: 'secret file' });
  // `echo` and editors end a one-line token with a newline that is not part of it.
  return /^[^\n]*\n$/.test(text) ? text.slice(0, -1) : text;
}

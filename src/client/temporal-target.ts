import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from '@temporalio/client';
import { invalid, messageOf, TempehError } from '../model/errors.js';
import type { Settings } from '../model/settings.js';

/** A Temporal server and namespace, and how to reach them. */
export interface TemporalTarget {
  namespace: string;
  connection: Pick<ConnectionOptions, 'tls'> & { address: string; apiKey?: string; metadata?: Record<string, string> };
}

export const localTarget = (address: string): TemporalTarget => ({ namespace: 'default', connection: { address } });

/** The server that Temporal's standard variables and profiles name, if they name one. */
export async function configuredTarget({ env }: Settings): Promise<TemporalTarget | undefined> {
  const variables = Object.entries(env).filter(
    (entry): entry is [string, string] => /^TEMPORAL_/.test(entry[0]) && Boolean(entry[1]),
  );
  const file = env.TEMPORAL_CONFIG_FILE || defaultConfigFile(env);
  if (variables.length === 0 && !existsSync(file)) return undefined;

  const { loadClientConnectConfig } = await import('@temporalio/envconfig');
  try {
    const { connectionOptions, namespace } = loadClientConnectConfig({
      overrideEnvVars: { ...Object.fromEntries(variables), TEMPORAL_CONFIG_FILE: file },
    });
    if (!connectionOptions.address) return undefined;
    return { namespace: namespace || 'default', connection: connectionOptions as TemporalTarget['connection'] };
  } catch (error) {
    // A parser's later lines quote the file, which may hold an API key.
    const cause = messageOf(error).split('\n')[0];
    throw invalid(`Temporal's settings cannot be read: ${cause}. Check the TEMPORAL_* variables and ${file}.`);
  }
}

function defaultConfigFile(env: NodeJS.ProcessEnv): string {
  const home = env.HOME || homedir();
  const folder =
    process.platform === 'darwin'
      ? join(home, 'Library', 'Application Support')
      : env.XDG_CONFIG_HOME || join(home, '.config');
  return join(folder, 'temporalio', 'temporal.toml');
}

export function unreachable({ connection }: TemporalTarget, cause?: string): TempehError {
  return new TempehError(
    'unavailable',
    `Temporal at ${connection.address} cannot be reached${cause ? ` (${cause})` : ''}. Check that it runs, and ` +
      'TEMPORAL_ADDRESS and its TLS settings, or unset TEMPORAL_ADDRESS to use the embedded server.',
  );
}

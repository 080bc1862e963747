import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readText } from '../formats/files/text.js';
import { invalid, messageOf } from '../model/errors.js';
import { proxyFor } from '../model/http-proxy.js';
import type { Settings } from '../model/settings.js';
import type { Locator, StoreHandle } from '../service/temporal-link.js';
import type { TemporalTarget } from '../service/temporal-target.js';

const CONFIG_FILE = { what: 'Temporal config file', limit: 1 << 20 };
const NO_PROFILE = 'they belong in a table such as [profile.default]';

export const localTarget = (address: string): TemporalTarget => ({ namespace: 'default', connection: { address } });

/** The configured server, or else the embedded one of this home and store. */
export function locatorFor(settings: Settings, store: StoreHandle, notice: (text: string) => void): Locator {
  return {
    configured: () => configuredTarget(settings).then((target) => target && { target, standing: true }),
    embeddedIsUp: async () => (await import('./embedded.js')).keeperRunning(settings, store),
    async embedded() {
      const { address, standing, detach } = await (await import('./embedded.js')).attachEmbedded(
        settings,
        store,
        notice,
      );
      return { target: localTarget(address), standing, detach };
    },
  };
}

/** For `tempeh dev`, which heeds no other server than its own. */
export const locatorAt =
  (address: string): typeof locatorFor =>
  (...args) => ({ ...locatorFor(...args), configured: async () => ({ target: localTarget(address), standing: true }) });

/** The server that Temporal's standard variables and profiles name, if they name one. */
export async function configuredTarget({ env }: Settings): Promise<TemporalTarget | undefined> {
  const target = await readTarget(env);
  if (!target) return undefined;
  // An address that is none is left for the connection to report.
  const url = `grpc://${target.connection.address}`;
  return { ...target, proxy: URL.canParse(url) ? proxyFor(url, env) : undefined };
}

async function readTarget(env: NodeJS.ProcessEnv): Promise<TemporalTarget | undefined> {
  const variables = Object.entries(env).filter(
    (entry): entry is [string, string] => /^TEMPORAL_/.test(entry[0]) && Boolean(entry[1]),
  );
  const file = env.TEMPORAL_CONFIG_FILE || defaultConfigFile(env);
  const text = existsSync(file) ? await readText(file, CONFIG_FILE) : '';
  const isBlank = !/^[ \t]*[^\s#]/m.test(text);
  if (variables.length === 0 && isBlank) return undefined;

  const { loadClientConnectConfig } = await import('@temporalio/envconfig');
  try {
    const { connectionOptions, namespace } = loadClientConnectConfig({
      // The library throws a TypeError at a file without this table.
      configSource: { data: isBlank ? '[profile]' : text },
      overrideEnvVars: Object.fromEntries(variables),
    });
    if (!connectionOptions.address) return undefined;
    return { namespace: namespace || 'default', connection: connectionOptions as TemporalTarget['connection'] };
  } catch (error) {
    // A parser's later lines quote the file, which may hold an API key.
    const cause = error instanceof TypeError ? NO_PROFILE : messageOf(error).split('\n')[0];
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

import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { invalid } from './errors.js';

/** The `TEMPEH_*` variables, checked, with their defaults filled in. Every path is absolute. */
export interface Settings {
  home: string;
  /** A directory, or `s3://bucket/prefix`. */
  store: string;
  /** The store is the one in the home, for which Tempeh makes a key by itself. */
  defaultStore: boolean;
  storeEndpoint?: string;
  /** `TEMPEH_KEY` as given. It wins over `keyFile`. */
  keys?: string;
  /** `TEMPEH_KEY_FILE`, if it is set. */
  keyFile?: string;
  workDir: string;
  leaseMs: number;
  /** How long the embedded server stays after its last use. */
  idleMs: number;
  proxy: boolean;
  /** The whole environment that these were read from. */
  env: NodeJS.ProcessEnv;
}

const DAY_SECONDS = 86_400;

/** An empty variable counts as unset. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const home = pathOf(env, 'TEMPEH_HOME') ?? join(dataDirectory(env), 'tempeh');
  const store = storeOf(env) ?? join(home, 'store');
  return {
    home,
    store,
    defaultStore: store === join(home, 'store'),
    storeEndpoint: endpointOf(env, store),
    keys: env.TEMPEH_KEY?.trim() || undefined,
    keyFile: pathOf(env, 'TEMPEH_KEY_FILE'),
    workDir: pathOf(env, 'TEMPEH_WORK_DIR') ?? join(home, 'work'),
    leaseMs: millisecondsOf(env, 'TEMPEH_LEASE_SECONDS', 0.1) ?? 30_000,
    idleMs: millisecondsOf(env, 'TEMPEH_IDLE_SECONDS', 0) ?? 60_000,
    proxy: switchOf(env, 'TEMPEH_PROVIDER_PROXY') ?? true,
    env,
  };
}

function userHome(env: NodeJS.ProcessEnv): string {
  return resolve(env.HOME || homedir());
}

function dataDirectory(env: NodeJS.ProcessEnv): string {
  if (env.XDG_DATA_HOME && isAbsolute(env.XDG_DATA_HOME)) return env.XDG_DATA_HOME;
  // Not ~/Library/Application Support on macOS: workdirs live here, and modules rarely quote `path.module` in scripts.
  return join(userHome(env), '.local', 'share');
}

function pathOf(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const value = env[name];
  if (!value) return undefined;
  // Env files and service units pass a tilde on as it is.
  return value === '~' || value.startsWith('~/') ? resolve(userHome(env), value.slice(2)) : resolve(value);
}

function storeOf(env: NodeJS.ProcessEnv): string | undefined {
  const value = env.TEMPEH_STORE;
  if (!value || !/^[a-z][a-z0-9+.-]*:\/\//i.test(value)) return pathOf(env, 'TEMPEH_STORE');
  const location = value.replace(/\/+$/, '');
  if (!/^s3:\/\/[A-Za-z0-9][\w.-]*(\/(?!\.\.?(\/|$))[\w.=-]+)*$/.test(location)) {
    throw invalid(
      'TEMPEH_STORE must be a directory or s3://bucket/prefix, with only letters, digits and . _ - = between the slashes.',
    );
  }
  return location;
}

function endpointOf(env: NodeJS.ProcessEnv, store: string): string | undefined {
  const value = env.TEMPEH_STORE_ENDPOINT;
  if (!value) return undefined;
  if (!/^https?:\/\/[^@]+$/.test(value) || !URL.canParse(value)) {
    throw invalid('TEMPEH_STORE_ENDPOINT must be an http:// or https:// address with no credentials in it.');
  }
  if (!store.startsWith('s3://')) {
    throw invalid(
      'TEMPEH_STORE_ENDPOINT is set, but the store is a directory. Set TEMPEH_STORE to s3://bucket/prefix, or unset the endpoint.',
    );
  }
  return value;
}

function millisecondsOf(env: NodeJS.ProcessEnv, name: string, leastSeconds: number): number | undefined {
  const value = env[name]?.trim();
  if (!value) return undefined;
  const seconds = /^\d*\.?\d+$/.test(value) ? Number(value) : Number.NaN;
  if (!(seconds >= leastSeconds && seconds <= DAY_SECONDS)) {
    throw invalid(`${name} is "${value}". Set it to a number of seconds from ${leastSeconds} to ${DAY_SECONDS}.`);
  }
  return Math.round(seconds * 1000);
}

function switchOf(env: NodeJS.ProcessEnv, name: string): boolean | undefined {
  const value = env[name]?.trim().toLowerCase();
  if (!value) return undefined;
  if (['on', 'true', '1'].includes(value)) return true;
  if (['off', 'false', '0'].includes(value)) return false;
  throw invalid(`${name} is "${value}". Set it to on or off.`);
}

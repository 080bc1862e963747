import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { cliConfigPaths } from '../engine/cli-config.js';
import { engineEnvironment } from '../engine/environment.js';
import { onPath } from '../engine/path.js';
import { realPathOf, shows } from '../engine/sandbox/reach.js';
import { confine, inCleanRoom, type Sandbox } from '../engine/sandbox/sandbox.js';
import { outputOf } from '../engine/tether.js';
import { isWithin } from '../formats/module/disk.js';
import { invalid, TempehError } from '../model/errors.js';
import type { Settings } from '../model/settings.js';
import { keyFileOf } from '../store/open.js';
import { isRemote } from '../store/store.js';
import { locateTool } from './tools/find.js';

export interface SandboxOptions {
  /** Runs modules under bubblewrap, away from the key, the store and each other. The worker does not start if it cannot. */
  sandbox?: boolean | undefined;
  /** Files and folders of the worker that every module may also read. */
  sandboxPaths?: string[] | undefined;
  /** The names of the worker's variables that every module may also read. */
  sandboxEnv?: string[] | undefined;
}

/** Of /etc only what programs need, since services keep their secrets there. */
const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'],
  ...[
    'alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime os-release passwd group',
    'hosts host.conf resolv.conf nsswitch.conf gai.conf protocols services ssh/ssh_known_hosts',
    'ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates crypto-policies pki/ca-trust pki/tls/certs pki/tls/cert.pem',
  ].flatMap((names) => names.split(' ').map((name) => `/etc/${name}`)),
];
const NEEDED =
  /^(PATH|USER|LOGNAME|LANG|LC_\w+|TZ|XDG_(CONFIG|DATA)_HOME|TF_CLI_CONFIG_FILE|TERRAFORM_CONFIG|SSL_CERT_(FILE|DIR)|AWS_EC2_METADATA_DISABLED)$/;
const PROXY = /^(https?|no)_proxy$/i;
const AWS_CREDENTIAL = /^AWS_(SECRET_ACCESS_KEY|PROFILE|SHARED_CREDENTIALS_FILE|WEB_IDENTITY_TOKEN_FILE|CONTAINER_.*)$/;

/** The sandbox that the options ask for, if any. It throws unless that works on this host and keeps the worker's secrets. */
export async function prepareSandbox(settings: Settings, options: SandboxOptions): Promise<Sandbox | undefined> {
  const { sandboxPaths = [], sandboxEnv = [] } = options;
  if (!options.sandbox) {
    if (sandboxPaths.length + sandboxEnv.length === 0) return undefined;
    throw invalid(
      '--sandbox-path and --sandbox-env need --sandbox. Without it a module sees all that the worker does.',
    );
  }
  const env = variablesFor(settings, sandboxEnv);
  const passed = sandboxPaths.map((path) => checkPassedPath(path, env));
  const engines = (['tofu', 'terraform'] as const).flatMap((name) => locateTool(name, settings) ?? []);
  const certificates = [env.SSL_CERT_FILE ?? '', ...(env.SSL_CERT_DIR ?? '').split(delimiter)].filter(isAbsolute);
  const outside = [...passed, ...certificates, ...(await cliConfigPaths(env))];
  for (const path of outside) refuseOwnPlace(settings, path);

  const cache = join(settings.workDir, 'cache');
  await mkdir(cache, { recursive: true, mode: 0o700 });
  const sandbox: Sandbox = {
    bwrap: findBubblewrap(settings),
    env,
    paths: [...SYSTEM, ...outside, ...engines, join(cache, 'launchers')],
    hidden: [...ownFolders(settings), ...homesAmongPrograms(env)],
  };
  refuseShownSecrets(settings, sandbox);
  await tryOut(sandbox, cache, engines);
  return sandbox;
}

function variablesFor({ env, store }: Settings, passed: string[]): Record<string, string> {
  const inherited = engineEnvironment(env, {});
  const sharesCredentials = isRemote(store) && !env.TEMPEH_STORE_ACCESS_KEY_ID && !env.TEMPEH_STORE_PROFILE;
  for (const name of passed) {
    // What is no name may be a secret, as in NAME=VALUE, so it is not repeated.
    if (!/^[A-Za-z_][\w.-]*$/.test(name))
      throw invalid('--sandbox-env takes the name of one variable, with no value and no *.');
    if (env[name] === undefined)
      throw invalid(`--sandbox-env ${name} is not set where the worker runs. Set it, or leave it out.`);
    if (!Object.hasOwn(inherited, name))
      throw invalid(`--sandbox-env ${name} is the worker's own, and no module gets it. Leave it out.`);
    if (sharesCredentials && AWS_CREDENTIAL.test(name)) throw sharedWithStore(`--sandbox-env ${name}`);
  }
  const isGiven = ([name, value]: [string, string]) =>
    passed.includes(name) || NEEDED.test(name) || (PROXY.test(name) && !value.includes('@'));
  const given = Object.fromEntries(Object.entries(inherited).filter(isGiven));
  return engineEnvironment({ ...given, HOME: resolve(env.HOME || homedir()) }, {});
}

const sharedWithStore = (what: string) =>
  invalid(
    `${what} would give modules the store's credentials. Give the store its own, in ` +
      'TEMPEH_STORE_ACCESS_KEY_ID and TEMPEH_STORE_SECRET_ACCESS_KEY.',
  );

function checkPassedPath(given: string, { HOME = '' }: Record<string, string>): string {
  // Service units and compose files pass a tilde on as it is.
  const path = /^~(\/|$)/.test(given) ? resolve(HOME, given.slice(2)) : resolve(given);
  if (given === '' || !existsSync(path))
    throw invalid(`--sandbox-path ${given || '""'} does not exist. Check the path.`);
  return path;
}

const ownFolders = ({ home, workDir, store }: Settings) => [home, workDir, ...(isRemote(store) ? [] : [store])];

/** Images often keep an application, with its settings, in /usr/src. Some system accounts have a home such as /bin. */
function homesAmongPrograms({ HOME = '' }: Record<string, string>): string[] {
  return ['/usr/src', ...(/^\/usr\/./.test(HOME) && !/\/(s?bin|lib|local|share)$/.test(HOME) ? [HOME] : [])];
}

/** A folder that merely holds one of these can be shown without it. */
function refuseOwnPlace(settings: Settings, path: string): void {
  const real = realPathOf(path);
  if (!real) return;
  const [home, ...whole] = ownFolders(settings).map((folder) => realPathOf(folder) ?? folder);
  const what =
    real === home || whole.some((folder) => isWithin(folder, real))
      ? "the worker's home, store or workdirs"
      : (isWithin(real, realPathOf('/tmp') ?? '/tmp') || isWithin('/proc', real)) && 'other processes or their sockets';
  if (what)
    throw invalid(
      `The sandbox cannot show ${path}, where modules would find ${what}. Name only what they need, and keep it elsewhere.`,
    );
}

/** A single file cannot be hidden: the cover comes off when the file is replaced, as in a rotation. */
function refuseShownSecrets(settings: Settings, sandbox: Sandbox): void {
  const { TEMPORAL_TLS_CLIENT_KEY_PATH, TEMPORAL_CONFIG_FILE } = settings.env;
  const isShown = (file: string | undefined) => {
    const real = file && realPathOf(file);
    return real && shows(sandbox, real);
  };
  const own = [keyFileOf(settings), TEMPORAL_TLS_CLIENT_KEY_PATH, TEMPORAL_CONFIG_FILE].find(isShown);
  if (own)
    throw invalid(
      `Modules could read ${own} in the sandbox, which shows it or its folder. Leave that --sandbox-path out, or keep the file where none shows it, as in ${settings.home}.`,
    );
  const shared = storeCredentialFiles(settings).find(isShown);
  if (shared) throw sharedWithStore(`Showing ${shared}`);
}

/** Where the AWS SDK looks, unless the store has keys of its own. */
function storeCredentialFiles({ env, store }: Settings): (string | undefined)[] {
  if (!isRemote(store) || env.TEMPEH_STORE_ACCESS_KEY_ID) return [];
  const folder = join(env.HOME || homedir(), '.aws');
  return [
    env.AWS_SHARED_CREDENTIALS_FILE || join(folder, 'credentials'),
    env.AWS_CONFIG_FILE || join(folder, 'config'),
    env.AWS_WEB_IDENTITY_TOKEN_FILE,
    env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE,
  ];
}

const cannot = (why: string) => new TempehError('unavailable', `The sandbox cannot work here. ${why}`);

function findBubblewrap({ env }: Settings): string {
  if (process.platform !== 'linux') throw cannot('It needs Linux. Run this worker there, or without --sandbox.');
  if (!existsSync(`/proc/self/task/${process.pid}/children`))
    throw cannot('It needs a kernel with CONFIG_PROC_CHILDREN, to pass a cancel on to the engine.');
  const bwrap = onPath('bwrap', env);
  if (!bwrap) throw cannot('There is no bwrap on PATH. Install bubblewrap, as with `apt-get install bubblewrap`.');
  return bwrap;
}

function tryOut(sandbox: Sandbox, cache: string, engines: string[]): Promise<void> {
  const place = { cwd: cache, scratchDir: cache, env: sandbox.env, sandbox: confine(sandbox, cache, cache) };
  return inCleanRoom(place, async (room) => {
    const shell = await outputOf('/bin/sh', ['-c', ':'], room);
    if (shell.code !== 0) {
      throw cannot(
        `It needs unprivileged user namespaces, and ${sandbox.bwrap} said: ${shell.stderr.trim() || 'nothing'}\n` +
          'On a host, check the sysctls user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns. ' +
          'In Docker, give --security-opt for each of seccomp=unconfined, apparmor=unconfined and systempaths=unconfined.',
      );
    }
    for (const engine of engines) {
      const { code, stderr } = await outputOf(engine, ['version'], room);
      if (code === 0) continue;
      throw cannot(
        `${engine} does not run in it: ${stderr.trim()}\n` +
          "If that is a version manager's shim, put the engine itself on PATH, or give what it needs with --sandbox-path.",
      );
    }
  });
}

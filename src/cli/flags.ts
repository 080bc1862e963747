import { type Command, InvalidArgumentError, Option } from 'commander';
import { invalid } from '../model/errors.js';
import type { Credentials, PlanShape, SpecOptions } from '../model/options.js';
import type { EngineName } from '../model/spec.js';

export interface CredentialFlags {
  secret?: string[];
  providerFile?: string[];
  env?: string[];
}

export interface SpecFlags extends CredentialFlags {
  module?: string;
  moduleVersion?: string;
  var?: string[];
  varFile?: string[];
  include?: string[];
  root?: boolean;
  engine?: EngineName;
  engineVersion?: string;
  plainEnv?: string[];
  ignoreBackend?: boolean;
}

export interface PlanFlags extends SpecFlags {
  target?: string[];
  replace?: string[];
  import?: string[];
  parallelism?: number;
  upgrade?: boolean;
  refresh?: boolean;
  label?: string[];
  pool?: string;
}

export const many = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** A command with the flag that all of them have. */
export function command(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description).option('--json', 'print one JSON document');
}

/** A command that changes something or reveals a secret, and so goes in the audit trail. */
export function auditedCommand(parent: Command, usage: string, description: string): Command {
  return command(parent, usage, description).option('--reason <text>', 'why, for the audit trail');
}

export function withCredentialFlags(command: Command): Command {
  return command
    .option('--secret <name=env:VAR|file:PATH>', 'set a variable from a secret, and mask it everywhere', many)
    .option('--provider-file <file>', 'provider settings, in JSON or YAML', many)
    .option('--env <name=value>', "set a variable in the engine's environment, and mask its value", many);
}

export function withSpecFlags(command: Command): Command {
  return withCredentialFlags(
    command
      .option('--module <source>', 'a folder, or a git or registry address; without it, flags amend the stored spec')
      .option('--module-version <version>', 'the version of a registry module')
      .option('--var <name=value>', 'set a variable', many)
      .option('--var-file <file>', 'variables in .tfvars, JSON or YAML', many)
      .option('--include <path>', 'copy this too, beside a local module', many)
      .option('--root', 'run the folder as the root module')
      .addOption(new Option('--engine <engine>', 'the engine; tofu for a new instance').choices(['tofu', 'terraform']))
      .option('--engine-version <version>', "run exactly this version of it, or `default` for the worker's own")
      .option('--plain-env <name=value>', 'as --env, for a value that is no secret', many)
      .option('--ignore-backend', 'start a new instance although the module has a backend block: it holds no state'),
  );
}

export function withPlanFlags(command: Command): Command {
  return withSpecFlags(command)
    .option('--target <address>', 'plan only this and what it needs', many)
    .option('--replace <address>', 'replace this object', many)
    .option('--import <address=id>', 'import an object that exists', many)
    .option('--parallelism <n>', 'how many changes run at once', wholeNumber)
    .option('--upgrade', 'move the pins to the newest allowed versions')
    .option('--no-refresh', 'plan without reading the real resources first')
    .option('--label <key=value>', 'label the instance', many)
    .option('--pool <name>', 'tie the instance to a pool of workers');
}

/** Splits `K=V` flags. The error never quotes one, since it may be a secret that lost its name. */
export function pairs(flag: string, texts: string[] = [], key = /^([^=]+)=/): Record<string, string> {
  const split = (text: string): [string, string] => {
    const name = key.exec(text)?.[1];
    if (!name)
      throw invalid(
        `${flag} takes ${flag === '--import' ? 'ADDRESS=ID' : 'NAME=VALUE'}, and one was given with no name or no "=".`,
      );
    return [name, text.slice(name.length + 1)];
  };
  return Object.fromEntries(texts.map(split));
}

/** An address may have `=` inside a quoted key. */
export const importsOf = (texts: string[] | undefined) => pairs('--import', texts, /^((?:"(?:[^"\\]|\\.)*"|[^="])+)=/);

/** An empty value removes its label. */
export function labelChanges(texts: string[] | undefined): Record<string, string | null> {
  return Object.fromEntries(Object.entries(pairs('--label', texts)).map(([key, value]) => [key, value || null]));
}

export async function credentialsOf(flags: CredentialFlags): Promise<Credentials> {
  const secrets = Object.entries(pairs('--secret', flags.secret)).map(async ([name, source]) => [
    name,
    await (await import('../formats/files/secret.js')).readSecret(`--secret ${name}`, source, process.env),
  ]);
  return {
    secrets: Object.fromEntries(await Promise.all(secrets)),
    providerFiles: flags.providerFile,
    env: pairs('--env', flags.env),
  };
}

export async function specOf(flags: SpecFlags): Promise<SpecOptions> {
  const { module, moduleVersion: version, varFile: varFiles, include, root, engine } = flags;
  return {
    ...(await credentialsOf(flags)),
    module,
    version,
    varFiles,
    vars: pairs('--var', flags.var),
    include,
    root,
    engine,
    engineVersion: flags.engineVersion,
    plainEnv: pairs('--plain-env', flags.plainEnv),
    ignoreBackend: flags.ignoreBackend,
  } as SpecOptions;
}

export async function planOf(flags: PlanFlags): Promise<SpecOptions & PlanShape> {
  const { target: targets, replace, parallelism, upgrade, label, pool } = flags;
  const settings = label || pool ? { labels: labelChanges(label), pool } : undefined;
  return {
    ...(await specOf(flags)),
    targets,
    replace,
    imports: flags.import && importsOf(flags.import),
    parallelism,
    upgrade,
    ...(flags.refresh === false && { refresh: false }),
    settings,
  };
}

import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { checkAddress } from '../model/address.js';
import { reservedEnvName } from '../model/environment.js';
import { invalid } from '../model/errors.js';
import { quoted } from '../model/names.js';
import type { PlanShape, SpecOptions } from '../model/options.js';
import { checkInputSize, type OperationInput, type PlanModifiers } from '../model/pinned-spec.js';
import type { Input, Spec } from '../model/spec.js';
import type { Outline } from '../service/backend.js';
import type { ModuleCopies } from './modules.js';

/** Reads the files that a spec names. A local module is copied into `copies`, as suits the `stored` instance. */
export async function readInput(
  copies: ModuleCopies,
  given: SpecOptions & PlanShape,
  stored?: Outline,
): Promise<OperationInput> {
  const { module, version, engine, root, include = [] } = given;
  if (engine !== undefined && engine !== 'tofu' && engine !== 'terraform') {
    throw invalid(`${quoted(engine)} is not an engine. Use tofu or terraform.`);
  }
  if (module === undefined && include.length > 0)
    throw invalid('--include adds to a copy of the module, so it needs --module.');
  const options = planModifiers(given);
  const parts = {
    inputs: await readInputs(given),
    providers: await readProviders(given),
    ...joinEnv(given.env ?? {}, given.plainEnv ?? {}),
  };
  const spec: Partial<Spec> = Object.fromEntries(
    Object.entries(parts).filter(([, part]) => Object.keys(part).length > 0),
  );
  if (engine) spec.engine = engine;
  if (given.engineVersion !== undefined) spec.engineVersion = readEngineVersion(given.engineVersion);
  if (given.ignoreBackend) spec.ignoreBackend = true;
  if (root !== undefined) spec.layout = root ? 'root' : 'wrapped';
  checkInputSize(spec);
  if (module !== undefined) spec.module = await copies.read({ ...given, module }, stored);
  return {
    ...(Object.keys(spec).length > 0 && { spec }),
    ...(module === undefined && version !== undefined && { moduleVersion: version }),
    ...(Object.keys(options).length > 0 && { options }),
  };
}

/** A root module that plain tofu has applied keeps its state beside it, where a copy would not see it. */
export async function refuseLocalState(name: string, { module, root }: SpecOptions): Promise<void> {
  const file = root && module ? join(resolve(module), 'terraform.tfstate') : undefined;
  if (!file || !existsSync(file)) return;
  const [{ readStateHeader }, { readFile }] = await Promise.all([
    import('../formats/state/header.js'),
    import('node:fs/promises'),
  ]);
  const bytes = await readFile(file).catch(() => Buffer.alloc(0));
  if (bytes.length === 0) return;
  // One that cannot be read, such as an encrypted one, may hold resources too.
  const resources = await (await import('../formats/state/saved.js'))
    .plainState(bytes)
    .then((state) => readStateHeader(state).resources)
    .catch(() => 'unreadable');
  if (resources === 0) return;
  throw invalid(
    `${file} has resources (${resources}), and ${name} has no state here, so an apply would create them a second time. ` +
      `Take them over with \`tempeh adopt ${name} --module ${module} --state ${file}\`, or move that file away.`,
  );
}

export async function readFileInputs(path: string): Promise<[string, Input][]> {
  const { readVariableFile } = await import('../formats/files/variables.js');
  return Object.entries(await readVariableFile(path)).map(([name, value]) => [name, { value, file: basename(path) }]);
}

async function readInputs({
  varFiles = [],
  vars = {},
  inputs = {},
  secrets = {},
}: SpecOptions): Promise<Record<string, Input>> {
  const all = new Map<string, Input>();
  for (const file of varFiles) for (const [name, input] of await readFileInputs(file)) all.set(name, input);
  for (const [name, text] of Object.entries(vars)) all.set(name, { value: { text: textOf(text, `variable ${name}`) } });
  for (const [name, value] of Object.entries(inputs)) {
    const { inputFromValue } = await import('../formats/files/values.js');
    if (value !== undefined) all.set(name, { value: inputFromValue(value, name) });
  }
  for (const [name, text] of Object.entries(secrets)) {
    all.set(name, { value: { text: textOf(text, `secret ${name}`) }, secret: true });
  }
  return Object.fromEntries(all);
}

async function readProviders({ providerFiles = [], providers }: SpecOptions): Promise<Record<string, string>> {
  if (providerFiles.length === 0 && !providers) return {};
  const { parseProviders, readProviderFile } = await import('../formats/files/providers.js');
  return Object.assign(
    {},
    ...(await Promise.all(providerFiles.map((file) => readProviderFile(file)))),
    providers && parseProviders(providers),
  );
}

/** `default` becomes the empty version, which takes a stored one away. */
export function readEngineVersion(given: string): string {
  if (given === 'default') return '';
  const version = /^v?(\d{1,4}\.\d{1,4}\.\d{1,4}(?:-[a-z\d.]{1,30})?)$/.exec(given)?.[1];
  if (version) return version;
  throw invalid(`${quoted(given)} is not an engine's version. Give an exact one such as 1.9.1, or "default".`);
}

export function joinEnv(
  env: Record<string, string>,
  plain: Record<string, string>,
): { env: Record<string, string>; plainEnv: string[] } {
  const plainEnv = Object.keys(plain).sort();
  const twice = plainEnv.find((name) => Object.hasOwn(env, name));
  if (twice) throw invalid(`${quoted(twice)} is set both as a secret variable and as a plain one. Keep one of them.`);
  return { env: checkEnv({ ...env, ...plain }), plainEnv };
}

export function checkEnv(env: Record<string, string>): Record<string, string> {
  for (const [name, value] of Object.entries(env)) {
    if (!/^[A-Za-z_][\w.-]*$/.test(name)) throw invalid(`${quoted(name)} is not a name for an environment variable.`);
    if (reservedEnvName(name))
      throw invalid(`Neither --env nor --plain-env can set ${name}, because Tempeh needs it for itself. Leave it out.`);
    if (textOf(value, `environment variable ${name}`).includes('\0'))
      throw invalid(`The value of ${name} holds a NUL character.`);
  }
  return env;
}

function textOf(value: unknown, what: string): string {
  if (typeof value !== 'string') throw invalid(`The ${what} must be a string, and is ${typeof value}.`);
  return value;
}

function planModifiers(shape: PlanShape): PlanModifiers {
  const { targets = [], replace = [], imports = {}, parallelism, upgrade, refresh } = shape;
  for (const address of targets) checkAddress(address, '--target');
  for (const address of replace) checkAddress(address, '--replace');
  for (const [address, id] of Object.entries(imports)) {
    checkAddress(address, '--import');
    if (!textOf(id, `id to import as ${address}`)) throw invalid(`--import ${address} needs the id of an object.`);
  }
  if (parallelism !== undefined && !(Number.isInteger(parallelism) && parallelism >= 1 && parallelism <= 1000)) {
    throw invalid('--parallelism must be a whole number from 1 to 1000.');
  }
  const importList = Object.entries(imports).map(([address, id]) => ({ address, id }));
  return {
    ...(targets.length > 0 && { targets }),
    ...(replace.length > 0 && { replace }),
    ...(importList.length > 0 && { imports: importList }),
    ...(parallelism !== undefined && { parallelism }),
    ...(upgrade && { upgrade }),
    ...(refresh === false && { skipRefresh: true }),
  };
}

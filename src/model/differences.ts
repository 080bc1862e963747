import type { Input, ModuleSource, Snapshot, Spec } from './spec.js';

/** One way in which a spec or its settings differ from others. It never has the value of an input or a credential. */
export interface Difference {
  kind:
    | 'module'
    | 'commit'
    | 'engine'
    | 'engine-version'
    | 'layout'
    /** The rules for what the module sees, which `--upgrade` moves. */
    | 'edition'
    | 'input'
    /** Only the value differs, of an input that is secret on both sides. */
    | 'secret'
    | 'provider-settings'
    | 'env'
    /** A variable of the environment that is, or was, declared to be no secret. */
    | 'plain-env'
    /** Of a provider or a registry module. */
    | 'version'
    /** The files of downloaded sub-modules, where nothing else tells of that. */
    | 'sub-modules'
    /** The pins differ in nothing that is run, as in their checksums. */
    | 'pins'
    | 'setting'
    /** A plan takes an object in, beside the update or replacement that its effects show. */
    | 'import'
    | 'move';
  name?: string;
  before?: string;
  after?: string;
}

const NOUNS: Record<Difference['kind'], string> = {
  module: 'module',
  commit: 'git commit',
  engine: 'engine',
  'engine-version': "engine's version",
  layout: 'layout',
  edition: "handling of the module's files, paths and lock file",
  input: 'input',
  secret: 'secret',
  'provider-settings': 'settings of the provider',
  env: 'environment variable',
  'plain-env': 'plain environment variable',
  version: 'version of',
  'sub-modules': 'files of its sub-modules',
  pins: 'checksums of its pins',
  setting: 'setting',
  import: 'import of',
  move: 'move of',
};

export function describeDifference({ kind, name, before, after }: Difference): string {
  const subject = name === undefined ? NOUNS[kind] : `${NOUNS[kind]} ${name}`;
  if (before === undefined) return after === undefined ? subject : `${subject}: ${after}`;
  return `${subject}: ${before} -> ${after ?? 'none'}`;
}

export const isSecretValue = ({ kind }: Difference): boolean => kind === 'secret';

/** A copy that release 0.1.0 took has no digest, and is told by its archive. */
export const sameCopy = (a: Snapshot, b: Snapshot): boolean =>
  a.archive === b.archive || (a.digest !== undefined && a.digest === b.digest);

export const digestOf = ({ digest, archive }: Snapshot): string => (digest ?? archive).slice(0, 12);

/** Where a local module was copied from makes no difference. */
function sameSource(a: ModuleSource | undefined, b: ModuleSource | undefined): boolean {
  if (a?.kind === 'local' && b?.kind === 'local') return sameCopy(a.snapshot, b.snapshot);
  if (a?.kind === 'remote' && b?.kind === 'remote') return a.source === b.source && a.version === b.version;
  return a === b;
}

/** The keys whose values are not `same`, in order. */
export function differingKeys<T>(
  before: Record<string, T> = {},
  after: Record<string, T> = {},
  same: (a: T, b: T) => boolean = (a, b) => JSON.stringify(a) === JSON.stringify(b),
): string[] {
  const inBoth = (key: string) => Object.hasOwn(before, key) && Object.hasOwn(after, key);
  return [...new Set([...Object.keys(before), ...Object.keys(after)])]
    .filter((key) => !inBoth(key) || !same(before[key] as T, after[key] as T))
    .sort();
}

/** An upstream's sensitive output is secret too, but is no credential. */
export const isCredential = (input: Input | undefined): boolean => input?.secret === true && !input.from;

const essenceOf = ({ value, secret, from }: Input) =>
  JSON.stringify([value, secret, from?.map(({ instance, output }) => [instance, output])]);

/** A row that is silent keeps the stored version, and so differs from one that takes it away. */
const versionOf = ({ engineVersion }: Partial<Spec>) => (engineVersion === '' ? 'default' : engineVersion);

export function specDifferences(before: Partial<Spec>, after: Partial<Spec>): Difference[] {
  const inputs = differingKeys(before.inputs, after.inputs, (a, b) => essenceOf(a) === essenceOf(b));
  const isSecret = (name: string) => isCredential(before.inputs?.[name]) && isCredential(after.inputs?.[name]);
  const isPlain = (name: string) => [before, after].some(({ plainEnv }) => plainEnv?.includes(name));
  const versions = { before: versionOf(before), after: versionOf(after) };
  return [
    ...(sameSource(before.module, after.module) ? [] : [{ kind: 'module' as const }]),
    ...(['engine', 'layout'] as const).flatMap((kind) =>
      before[kind] === after[kind] ? [] : { kind, before: before[kind], after: after[kind] },
    ),
    ...(versions.before === versions.after ? [] : [{ kind: 'engine-version' as const, ...versions }]),
    ...inputs.map((name): Difference => ({ kind: isSecret(name) ? 'secret' : 'input', name })),
    ...differingKeys(before.providers, after.providers).map(
      (name): Difference => ({ kind: 'provider-settings', name }),
    ),
    ...differingKeys(environmentOf(before), environmentOf(after)).map(
      (name): Difference => ({ kind: isPlain(name) ? 'plain-env' : 'env', name }),
    ),
  ];
}

const environmentOf = ({ env = {}, plainEnv = [] }: Partial<Spec>) =>
  Object.fromEntries(Object.entries(env).map(([name, value]) => [name, [value, plainEnv.includes(name)]]));

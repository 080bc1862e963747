import type { ModuleInfo, Output, Variable } from '../../model/spec.js';
import { unescapeTemplate } from '../files/hcl.js';
import { findReferences, type PathReference, pathLocals } from './references.js';

/** One configuration file, in the shape of the JSON syntax. */
export interface ConfigFile {
  name: string;
  config: unknown;
}

/** What one folder's configuration says. It is cached as JSON. */
export interface FolderFacts {
  info: ModuleInfo;
  /** The `name` or `name.alias` of `provider` blocks with no settings. */
  emptyProviderBlocks: string[];
  /** Local names of the providers that its resources imply. */
  impliedProviders: string[];
  calls: { name: string; source: string; file: string }[];
  references: (PathReference & { file: string })[];
  /** What it runs in the engine's working directory. */
  commands: { text: string; file: string }[];
}

type Body = Record<string, unknown>;

/** `files` are in the engine's order, so that a later block overrides an earlier one. */
export function extractFacts(files: ConfigFile[]): FolderFacts {
  const all = (type: string) => files.flatMap(({ config }) => blocks(config, type));
  const settings = all('terraform');
  const providers = [...providerBlocks(files)];
  const text = JSON.stringify(files.map(({ config }) => config));
  const locals = pathLocals(all('locals').flatMap((body) => Object.entries(body)));
  return {
    info: {
      variables: Object.fromEntries([...merged(files, 'variable')].map(([name, { body }]) => [name, variable(body)])),
      outputs: Object.fromEntries([...merged(files, 'output')].map(([name, { body }]) => [name, output(body)])),
      requiredProviders: requiredProviders(settings),
      providerBlocks: Object.fromEntries(providers.flatMap(([key, file]) => (file ? [[key, file]] : []))),
      backend: settings.flatMap((body) => (body.cloud ? ['cloud'] : labels(body.backend))).at(-1),
      hasImportBlocks: all('import').length > 0,
      hasEncryption: settings.some((body) => body.encryption !== undefined),
      usesAbsolutePath: /\babspath\(|\bpath\.cwd\b/.test(text),
      usesWorkspace: /\b(?:terraform|tofu)\.workspace\b/.test(text),
    },
    emptyProviderBlocks: providers.flatMap(([key, file]) => (file ? [] : [key])),
    impliedProviders: [
      ...new Set(
        ['resource', 'data', 'ephemeral'].flatMap((mode) => labels(all(mode)).map((t) => t.split('_')[0] ?? t)),
      ),
    ],
    calls: [...merged(files, 'module')].map(([name, { body, file }]) => ({ name, source: String(body.source), file })),
    references: files.flatMap(({ name, config }) =>
      findReferences(withoutSources(config), locals).map((reference) => ({ ...reference, file: name })),
    ),
    commands: files.flatMap(({ name, config }) => commandsIn(config).map((text) => ({ text, file: name }))),
  };
}

/** Those of `local-exec` provisioners and of `external` data sources, unless they have a `working_dir`. */
function commandsIn(config: unknown): string[] {
  const provisioners = labelled(blocks(config, 'resource')).flatMap(([, byName]) =>
    labelled(byName).flatMap(([, resource]) => blocks(blocks(resource, 'provisioner'), 'local-exec')),
  );
  const programs = labelled(blocks(blocks(config, 'data'), 'external')).map(([, body]) => body);
  return [...provisioners, ...programs]
    .filter((body) => body.working_dir === undefined)
    .map((body) => [body.command ?? body.program].flat().join(' '));
}

/** At every level, the JSON syntax allows one object or a list of them. */
function bodies(value: unknown): Body[] {
  if (Array.isArray(value)) return value.flatMap(bodies);
  return typeof value === 'object' && value !== null ? [value as Body] : [];
}

export function blocks(parent: unknown, type: string): Body[] {
  return bodies(parent).flatMap((body) => bodies(body[type]));
}

function labels(value: unknown): string[] {
  return labelled(value).map(([label]) => label);
}

function labelled(value: unknown): [string, Body][] {
  return bodies(value)
    .flatMap((byLabel) => Object.entries(byLabel))
    .flatMap(([label, inner]) => bodies(inner).map((body): [string, Body] => [label, body]));
}

function merged(files: ConfigFile[], type: string): Map<string, { body: Body; file: string }> {
  const byLabel = new Map<string, { body: Body; file: string }>();
  for (const { name: file, config } of files) {
    for (const [label, body] of labelled(blocks(config, type))) {
      const literal = file.endsWith('.json') ? body : unescaped(body);
      byLabel.set(label, { body: { ...byLabel.get(label)?.body, ...literal }, file });
    }
  }
  return byLabel;
}

/** The parser gives HCL strings as templates, though these two arguments are literal in the JSON syntax. */
function unescaped(body: Body): Body {
  const literal = { ...body };
  for (const key of ['default', 'description']) {
    if (key in body) literal[key] = JSON.parse(unescapeTemplate(JSON.stringify(body[key])));
  }
  return literal;
}

/** The source of an expression that stands alone, such as a type. */
function bare(value: unknown): string {
  return String(value).replace(/^\$\{([\s\S]*)\}$/, '$1');
}

function output(body: Body): Output {
  return {
    sensitive: String(body.sensitive) === 'true',
    ephemeral: String(body.ephemeral) === 'true',
    description: typeof body.description === 'string' ? body.description : undefined,
  };
}

function variable(body: Body): Variable {
  return {
    ...output(body),
    type: body.type === undefined ? undefined : bare(body.type),
    ...(String(body.const) === 'true' && { constant: true }),
    required: !('default' in body),
    default: 'default' in body ? JSON.stringify(body.default) : undefined,
  };
}

function requiredProviders(settings: Body[]): ModuleInfo['requiredProviders'] {
  const entries = blocks(settings, 'required_providers').flatMap((body) => Object.entries(body));
  return Object.fromEntries(
    entries
      .filter(([name]) => name !== '//')
      .map(([name, requirement]) => {
        const { source, configuration_aliases: aliases } = bodies(requirement)[0] ?? {};
        const names = Array.isArray(aliases) ? aliases.flatMap((alias) => bare(alias).split('.').slice(1)) : [];
        return [name, { source: typeof source === 'string' ? source : undefined, aliases: names }];
      }),
  );
}

/** The file that holds each block's settings, or undefined where it has none. */
function providerBlocks(files: ConfigFile[]): Map<string, string | undefined> {
  const found = new Map<string, string | undefined>();
  for (const { name: file, config } of files) {
    for (const [name, body] of labelled(blocks(config, 'provider'))) {
      const key = typeof body.alias === 'string' ? `${name}.${body.alias}` : name;
      const hasSettings = Object.keys(body).some((setting) => !['alias', 'version', '//'].includes(setting));
      found.set(key, hasSettings ? file : found.get(key));
    }
  }
  return found;
}

/** Leaves out the paths that are no files to copy: a backend's, and module sources, which are followed as calls. */
function withoutSources(config: unknown): unknown {
  return bodies(config).map((body) => ({
    ...body,
    terraform: undefined,
    module: labelled(body.module).map(([, call]) => ({ ...call, source: undefined })),
  }));
}

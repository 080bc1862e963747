import { posix } from 'node:path';
import { has, titleOf } from '../../model/engines.js';
import { invalid } from '../../model/errors.js';
import type { ArchiveEntry, EngineName, ImportRequest } from '../../model/spec.js';
import { Computed } from '../files/hcl-values.js';
import { WRAPPER_FILE } from '../module/config-files.js';
import type { ModuleDetails } from '../module/info.js';
import { importBlocks } from './imports.js';
import { type Providers, providerConfig, providerRequirements } from './providers.js';
import { isSecretExpression } from './secrecy.js';
import { withUnknowns } from './unknown.js';
import { declarations, type RootVariable } from './variables.js';

/** Everything that the configuration of either layout is written from. */
export interface RootParts {
  cwd: string;
  moduleDir: string;
  /** A name for an override file in the module's folder. */
  overrideName: string;
  call: string;
  /** With no `version`, the files must suit any. */
  engine: { name: EngineName; version?: string; supportsEphemeral: boolean };
  info: ModuleDetails;
  inputs: RootVariable[];
  providers: Providers;
  imports: ImportRequest[];
  backend: boolean;
  outputs: boolean;
}

/** The address comes from the environment, since a saved plan would keep one that is written here. */
const HTTP_BACKEND = { http: {} };

/** A root that calls the module once. */
export function wrappedFiles(parts: RootParts): ArchiveEntry[] {
  const { cwd, moduleDir, call, info, inputs, providers } = parts;
  if (info.hasImportBlocks) {
    throw invalid('The module has import blocks, which work only in a root module. Use --root, or remove them.');
  }
  // Default configurations are inherited, by sub-modules too. Once one provider is passed, all should be.
  const passed = providers.blocks.some(({ key }) => key.includes('.')) || info.emptyProviderBlocks?.length;
  const known = providers.blocks.filter(
    ({ key, name }) => Object.hasOwn(info.requiredProviders, name) || info.emptyProviderBlocks?.includes(key),
  );
  const root = {
    terraform: present({
      backend: parts.backend ? HTTP_BACKEND : {},
      required_providers: providerRequirements(providers.blocks),
    }),
    variable: declarations([...inputs, ...providers.variables]),
    provider: providerConfig(providers.blocks),
    module: {
      [call]: {
        source: `./${posix.relative(cwd, moduleDir)}`,
        ...present({ providers: Object.fromEntries(passed ? known.map(({ key }) => [key, key]) : []) }),
        ...Object.fromEntries(inputs.map((input) => [input.name, `\${${argumentFor(input)}}`])),
      },
    },
    import: importsFor(parts, `module.${call}.`),
    output: parts.outputs ? exportedOutputs(parts) : {},
  };
  return [
    ...configFile(`${cwd}/${WRAPPER_FILE}`, root),
    ...configFile(`${moduleDir}/${parts.overrideName}`, { output: silencedOutputs(parts) }),
  ];
}

function argumentFor({ name, value, sensitive, unknownAt }: RootVariable): string {
  if (!unknownAt || value instanceof Computed) return `var.${name}`;
  const expression = withUnknowns(`var.${name}`, value, unknownAt);
  return sensitive ? `sensitive(${expression})` : expression;
}

/** What turns the user's own root module into one whose state Tempeh holds. */
export function rootFiles(parts: RootParts): ArchiveEntry[] {
  const { cwd, info, inputs, providers } = parts;
  const hasBlock = ({ key }: { key: string }) => info.emptyProviderBlocks?.includes(key);
  const undeclared = providers.blocks.filter(({ name }) => !Object.hasOwn(info.requiredProviders, name));
  // An export keeps its state in its own folder, and must not go back to the backend that the module names.
  const backend = parts.backend ? HTTP_BACKEND : info.backend ? { local: {} } : {};
  const secret = inputs.filter(({ name, sensitive }) => sensitive && !info.variables[name]?.sensitive);
  // An override can only change a block that exists, and any other file can only add one that does not.
  const override = {
    terraform: present({ backend, required_providers: providerRequirements(undeclared) }),
    variable: Object.fromEntries(secret.map(({ name }) => [name, { sensitive: true }])),
    provider: providerConfig(providers.blocks.filter(hasBlock)),
    output: silencedOutputs(parts),
  };
  const additions = {
    variable: declarations(providers.variables),
    provider: providerConfig(providers.blocks.filter((block) => !hasBlock(block))),
    import: importsFor(parts, ''),
  };
  return [
    ...configFile(`${cwd}/${parts.overrideName}`, override),
    ...configFile(`${cwd}/${parts.overrideName.replace(/override(?=\.tf\.json$)/, 'additions')}`, additions),
  ];
}

function importsFor({ imports, engine: { name, version } }: RootParts, prefix: string): object[] {
  const blocks = importBlocks(imports, prefix);
  if (version === undefined || blocks.length === 0) return blocks;
  const engine = { name, version };
  if (has(engine, 'jsonImportFails')) {
    throw invalid(
      `${titleOf(engine)} cannot read the imports that Tempeh writes. Give 1.7.2 or later with --engine-version.`,
    );
  }
  return has(engine, 'literalImportId') ? blocks.map((block, index) => ({ ...block, id: imports[index]?.id })) : blocks;
}

/**
 * A root output that holds a secret must be declared sensitive, and only the engine knows which do. So one
 * sensitive output carries all the values and another says which are secret.
 */
function exportedOutputs({ call, info, engine }: RootParts): object {
  const outputs = Object.entries(info.outputs).filter(([, output]) => !output.ephemeral);
  const values = outputs.map(([name]) => [name, `\${module.${call}.${name}}`]);
  const marks = outputs.map(([name, { sensitive }]) => [
    name,
    sensitive || `\${${isSecretExpression(`module.${call}.${name}`, engine)}}`,
  ]);
  return {
    tempeh_outputs: { value: Object.fromEntries(values), sensitive: true },
    tempeh_sensitive: { value: Object.fromEntries(marks) },
  };
}

/** The engine evaluates a module's outputs even when nothing uses them. */
function silencedOutputs({ info, outputs }: RootParts): object {
  return outputs ? {} : Object.fromEntries(Object.keys(info.outputs).map((name) => [name, { value: '${null}' }]));
}

/** The engine refuses a block type with no blocks. */
function present(config: Record<string, object>): Record<string, object> {
  return Object.fromEntries(Object.entries(config).filter(([, value]) => Object.keys(value).length > 0));
}

function configFile(path: string, config: Record<string, object>): ArchiveEntry[] {
  const blocks = present(config);
  if (Object.keys(blocks).length === 0) return [];
  return [{ path, mode: 0o644, content: Buffer.from(`${JSON.stringify(blocks, null, 2)}\n`) }];
}

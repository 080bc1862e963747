import { secretEnv } from '../../model/pinned-spec.js';
import type { ArchiveEntry, ImportRequest, Spec } from '../../model/spec.js';
import { lastOverrideName } from '../module/config-files.js';
import { place } from '../module/placement.js';
import type { ModuleSnapshot } from '../module/snapshot.js';
import { sourceSecrets } from '../module/source.js';
import { resolveInputs } from './inputs.js';
import { type RootParts, rootFiles, wrappedFiles } from './layouts.js';
import { ownVariableFiles } from './own-values.js';
import { resolveProviders } from './providers.js';
import { isPublicSetting, type VariableFile, variableFiles } from './variables.js';

export interface RenderOptions {
  spec: Spec;
  snapshot: ModuleSnapshot;
  /** The name of the wrapping module call. */
  call: string;
  engine: RootParts['engine'];
  /** The engine's environment, which `$env` settings are read from. */
  env: Record<string, string>;
  imports?: ImportRequest[];
  /** False for a folder that plain tofu is to run, with its state in a local file. */
  backend?: boolean;
  /** False for a destroy, so that a broken output cannot block it. */
  outputs?: boolean;
}

/** Paths are relative to the workdir. */
export interface RenderedRoot {
  /** Where the engine runs. */
  cwd: string;
  /** Where the snapshot goes. */
  moduleDir: string;
  /** To be written after the snapshot. They hold no input and no provider setting. */
  files: ArchiveEntry[];
  /** For `-var-file`. They hold secrets. */
  variables: VariableFile[];
  /** Text that must stay out of logs and errors. */
  secrets: string[];
}

/** Checks a spec against its module, and gives the files that make a root module of the two. */
export async function renderRoot(options: RenderOptions): Promise<RenderedRoot> {
  const { spec, call, engine, env, imports = [], backend = true, outputs = true } = options;
  const { entries, folder, info } = options.snapshot;
  const isRoot = spec.layout === 'root';
  const { cwd, moduleDir } = place(spec.layout, folder, entries);
  const ownFiles = ownVariableFiles(entries);
  const inputs = await resolveInputs(spec, info, ownFiles, env, !backend);
  const providers = resolveProviders(spec, info, env, engine.supportsEphemeral);
  const overrideName = lastOverrideName(entries.map(({ path }) => path).filter((path) => !path.includes('/')));
  const parts = {
    cwd,
    moduleDir,
    overrideName,
    call,
    engine,
    info,
    inputs: inputs.variables,
    providers,
    imports,
    backend,
    outputs,
  };
  const secrets = [
    ...inputs.secrets,
    ...providers.secrets,
    ...Object.entries(secretEnv(spec)).flatMap(([key, value]) => (isPublicSetting(key, value) ? [] : value)),
    ...(spec.module.kind === 'remote' ? sourceSecrets(spec.module.source) : []),
  ];
  return {
    cwd,
    moduleDir,
    files: isRoot ? rootFiles(parts) : wrappedFiles(parts),
    variables: variableFiles(
      [...inputs.variables, ...providers.variables],
      isRoot ? ownFiles.map(({ path }) => path) : [],
      engine.name === 'tofu' && engine.supportsEphemeral,
    ),
    secrets: [...new Set(secrets)],
  };
}

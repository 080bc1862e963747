import type { Warning } from '../../model/changes.js';
import { type Edition, LATEST_EDITION } from '../../model/edition.js';
import { secretEnv } from '../../model/pinned-spec.js';
import type { ArchiveEntry, ImportRequest, Spec } from '../../model/spec.js';
import { lastOverrideName } from '../module/config-files.js';
import { place } from '../module/placement.js';
import type { ModuleSnapshot } from '../module/snapshot.js';
import { sourceSecrets } from '../module/source.js';
import { computedPathWarnings } from './computed-paths.js';
import { resolveInputs } from './inputs.js';
import { type RootParts, rootFiles, wrappedFiles } from './layouts.js';
import { ownVariableFiles } from './own-values.js';
import { checkPathInputs } from './path-inputs.js';
import { resolveProviders } from './providers.js';
import { isPublicSetting, type RootVariable, type VariableFile, variableFiles } from './variables.js';
import { standInsFor } from './working-directory.js';

export interface RenderOptions {
  spec: Spec;
  snapshot: ModuleSnapshot;
  /** The name of the wrapping module call. */
  call: string;
  engine: RootParts['engine'];
  /** The default is the latest. */
  edition?: Edition;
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
  /** To be written after the snapshot. They hold no provider setting, and no input but the constant ones. */
  files: ArchiveEntry[];
  /** For `-var-file`. They hold secrets. */
  variables: VariableFile[];
  /** Text that must stay out of logs and errors. */
  secrets: string[];
  /** What may not go as the user expects. They hold no value. */
  warnings: Warning[];
}

/** Checks a spec against its module, and gives the files that make a root module of the two. */
export async function renderRoot(options: RenderOptions): Promise<RenderedRoot> {
  const { spec, call, engine, env, edition = LATEST_EDITION, imports = [], backend = true, outputs = true } = options;
  const { entries, folder, info } = options.snapshot;
  const isRoot = spec.layout === 'root';
  const ownFiles = ownVariableFiles(entries);
  const inputs = await resolveInputs(spec, info, ownFiles, env, !backend);
  const paths = checkPathInputs(inputs.texts, options.snapshot, spec.layout);
  const hasStandIns = !isRoot && edition > 1;
  const outside = hasStandIns ? [...(info.outside ?? []), ...paths.outside] : [];
  const { cwd, moduleDir } = place(spec.layout, folder, entries, outside);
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
  const filesFor = (variables: RootVariable[]) =>
    variableFiles(
      variables,
      isRoot ? ownFiles.map(({ path }) => path) : [],
      engine.name === 'tofu' && engine.supportsEphemeral,
    );
  // In the engine's own folder, since commands such as `show` and `apply` need them too.
  const constants = filesFor(backend ? inputs.variables.filter(({ constant }) => constant) : []);
  return {
    cwd,
    moduleDir,
    files: [
      ...(isRoot ? rootFiles(parts) : wrappedFiles(parts)),
      ...(hasStandIns ? standInsFor({ cwd, moduleDir }, entries, outside) : []),
      ...constants.map(({ name, content }) => ({ path: `${cwd}/${name}`, mode: 0o600, content: Buffer.from(content) })),
    ],
    variables: filesFor([...inputs.variables, ...providers.variables]),
    secrets: [...new Set(secrets)],
    warnings: [
      ...inputs.warnings,
      ...paths.warnings,
      ...computedPathWarnings(entries, spec.layout),
      ...(info.cautions ?? []),
    ],
  };
}

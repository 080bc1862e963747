import { mkdir, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { EngineContext } from '../engine/engine.js';
import { engineEnvironment } from '../engine/environment.js';
import { programsEnvironment } from '../engine/programs.js';
import { confine } from '../engine/sandbox/sandbox.js';
import { unpackArchive, writeEntries } from '../formats/archive.js';
import { sourceSecrets } from '../formats/module/source.js';
import { editionNote } from '../formats/root/edition-notes.js';
import { renderRoot } from '../formats/root/render.js';
import { withAdoptedInputs } from '../model/adoption.js';
import { editionOf, LATEST_EDITION } from '../model/edition.js';
import { invalid } from '../model/errors.js';
import { addressingOf, DEFAULT_CALL, secretEnv } from '../model/pinned-spec.js';
import { secretOrigin } from '../model/secret-origin.js';
import { Secrets } from '../model/secrets.js';
import type { Spec } from '../model/spec.js';
import type { ConfigRequest } from './contracts.js';
import { loadIntent, pinModule } from './resolve.js';
import type { Configured } from './stages.js';
import type { Workspace } from './workspace.js';

/** Makes a fresh workdir, and writes the module and its root configuration there. */
export async function createTFFile(workspace: Workspace, request: ConfigRequest): Promise<Configured> {
  const { workdir, host, store, view } = workspace;
  const { settings, sandbox } = host.options;
  const intent = await loadIntent(store, request);
  const { spec, previous, options, edition, destroy } = intent;
  view.secrets.add(previous?.secrets ?? []);
  view.secrets.add(spec.module.kind === 'remote' ? sourceSecrets(spec.module.source) : []);

  workdir.create(store.id);
  const context: EngineContext = {
    engine: await host.engine(spec.engine, workspace.notice, spec.engineVersion),
    cwd: workdir.path,
    scratchDir: workdir.scratch,
    cacheDir: host.cacheDir,
    env: engineEnvironment(sandbox?.env ?? settings.env, spec.env),
    proxy: settings.proxy,
    sandbox: confine(sandbox, workdir.path, workdir.scratch),
    notice: workspace.notice,
    signal: workspace.signal,
  };
  view.secrets.add(Object.values(secretEnv(spec)));
  const { notes, ...module } = await pinModule(workspace, context, intent);
  const { snapshot } = module;
  if (snapshot.info.backend && !request.base && !spec.ignoreBackend)
    throw hasOwnBackend(request.instance, snapshot.info.backend);

  if (intent.adoptedInputs) spec.inputs = withAdoptedInputs(spec.inputs, intent.adoptedInputs, snapshot.info);
  const call = intent.call ?? DEFAULT_CALL;
  const entries = unpackArchive(await store.getBlob(snapshot.archive));
  const { engine, env } = context;
  const root = await renderRoot({
    spec,
    snapshot: { ...snapshot, entries },
    call,
    engine,
    edition,
    env,
    imports: options.imports,
    outputs: !destroy,
  });
  // The spec's harmless values, such as a region, are not to be masked after all.
  const plain = (spec.plainEnv ?? []).map((name) => spec.env[name]);
  workspace.showAs({
    ...addressingOf({ spec, call }),
    secrets: new Secrets([...(previous?.secrets.filter((secret) => !plain.includes(secret)) ?? []), ...root.secrets]),
    originOf: (secret) => secretOrigin({ spec, snapshot }, secret),
    moduleDir: posix.relative(root.cwd, root.moduleDir),
  });

  await writeEntries(entries, join(workdir.path, root.moduleDir), { within: workdir.path, mtimeMs: module.pinnedAtMs });
  await writeEntries(root.files, workdir.path, { mtimeMs: module.pinnedAtMs });
  const folder = join(workdir.scratch, 'variables');
  await mkdir(folder, { mode: 0o700 });
  await Promise.all(root.variables.map(({ name, content }) => writeFile(join(folder, name), content, { mode: 0o600 })));

  const sameProviders = Object.keys(spec.providers).join() === Object.keys(previous?.spec.providers ?? {}).join();
  const sameConfig =
    snapshot.archive === previous?.snapshot.archive &&
    spec.engine === previous.spec.engine &&
    edition === editionOf(previous) &&
    spec.layout === previous.spec.layout;
  // A state from outside may name providers that the pins lack.
  const knownState = request.plan !== undefined || request.base?.digest === request.history.state;
  const wasFirst = previous !== undefined && editionOf(previous) < LATEST_EDITION && request.history.managing;
  const onEdition = wasFirst && !destroy && editionNote(spec, { ...snapshot, entries }, edition === LATEST_EDITION);
  const forPrograms = edition > 1 ? await programsEnvironment(context, workdir.path) : {};
  return {
    workspace,
    request,
    pinned: {
      spec,
      ...module,
      ...(edition > 1 && { edition }),
      call,
      pins: intent.pins,
      secrets: root.secrets,
      sensitive: previous?.sensitive ?? {},
    },
    notes: [intent.note, ...notes, onEdition, previous && engineNote(previous.spec, spec)].flatMap(
      (note) => note || [],
    ),
    warnings: root.warnings,
    root,
    unchanged: sameConfig && sameProviders && knownState && !options.upgrade,
    sameInputs: JSON.stringify(spec.inputs) === JSON.stringify(previous?.spec.inputs),
    replacedPins: intent.resolved && (previous?.pins ?? null),
    stored: intent.stored,
    options,
    destroy,
    files: intent.files,
    context: { ...context, env: { ...env, ...forPrograms }, cwd: join(workdir.path, root.cwd) },
    varFiles: root.variables.map(({ name, ephemeral }) => ({ path: join(folder, name), ephemeral })),
  };
}

function engineNote(before: Spec, after: Spec): string | undefined {
  const [from, to] = [before, after].map(({ engine, engineVersion }) =>
    engineVersion ? `${engine} ${engineVersion}` : `the worker's ${engine}`,
  );
  return from === to ? undefined : `The engine changes from ${from} to ${to}.`;
}

function hasOwnBackend(instance: string, backend: string): Error {
  return invalid(
    `The module has its own ${backend === 'cloud' ? 'cloud' : `backend "${backend}"`} block, and ${instance} has no ` +
      'state here, so an apply would create everything a second time. Bring its state in with ' +
      `\`tofu state pull | tempeh adopt ${instance} --module DIR --state -\`. If it never had one, give --ignore-backend (in a manifest, ignoreBackend: true).`,
  );
}

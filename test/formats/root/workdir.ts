import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { writeEntries } from '../../../src/formats/archive.js';
import { snapshotModule } from '../../../src/formats/module/snapshot.js';
import { type RenderOptions, renderRoot } from '../../../src/formats/root/render.js';
import type { Spec } from '../../../src/model/spec.js';
import { scratch, tools } from '../../support/tools.js';

export type Options = Partial<Omit<RenderOptions, 'spec'>>;

export async function render(module: string, given: Partial<Spec> = {}, options: Options = {}) {
  const { layout = 'wrapped', engine = 'tofu' } = given;
  const snapshot = await snapshotModule(module, { include: [], layout, engine });
  const source = { kind: 'local', path: module, snapshot: { ...snapshot, archive: '' } } as const;
  const spec: Spec = { module: source, layout, engine, inputs: {}, providers: {}, env: {}, ...given };
  const defaults = { call: 'm', engine: { name: engine, supportsEphemeral: true }, env: spec.env, backend: false };
  return { snapshot, spec, root: await renderRoot({ spec, snapshot, ...defaults, ...options }) };
}

/** Writes a rendered root, with local state unless told otherwise, and gives the means to run the engine in it. */
export async function workdir(module: string, given: Partial<Spec> = {}, options: Options = {}, dir = scratch()) {
  const { snapshot, spec, root } = await render(module, given, options);
  await writeEntries(snapshot.entries, join(dir, root.moduleDir), { within: dir });
  await writeEntries(root.files, dir);
  const outside = scratch();
  for (const { name, content } of root.variables) writeFileSync(join(outside, name), content);
  const flags = (files: typeof root.variables) => files.map(({ name }) => `-var-file=${join(outside, name)}`);
  const cwd = join(dir, root.cwd);
  const env = { ...tools.env, ...spec.env, TF_INPUT: '0', TF_CLI_ARGS: '-no-color' };
  const run = async (...args: string[]) =>
    (await execa(tools[spec.engine], args, { cwd, env, extendEnv: false })).stdout;
  const plan = (...args: string[]) => run('plan', '-out=plan', ...flags(root.variables), ...args);
  const applyPlan = () => run('apply', ...flags(root.variables.filter(({ ephemeral }) => ephemeral)), 'plan');
  const apply = async () => {
    await run('init');
    await plan();
    await applyPlan();
    return run('output', '-json');
  };
  return { dir, cwd, root, run, plan, applyPlan, apply };
}

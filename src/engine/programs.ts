import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import type { Diagnostic } from '../model/events.js';
import { firstFew } from '../model/lists.js';
import { digestOf, writeAtomically } from './cache-files.js';
import type { EngineContext } from './engine.js';
import { onPath } from './path.js';
import { readSeen } from './sandbox/reach.js';
import { TEMP_INSIDE } from './sandbox/sandbox.js';

// What Tempeh does for the programs that a module runs, which expect its own folder and a plain engine.

/** Left as they are, these would give a second engine the providers and the state of the first. */
const FORGETS_OUTER_RUN = `unset TF_REATTACH_PROVIDERS TF_STATE_PERSIST_INTERVAL
case $TF_HTTP_ADDRESS in http://tempeh:*@127.0.0.1:*/state) unset TF_HTTP_ADDRESS ;; esac`;

/** Variables by which a program finds an engine that starts afresh, and no repository that holds the work directory. */
export async function programsEnvironment({ env, cacheDir }: EngineContext, workdir: string) {
  const engines = ['tofu', 'terraform'].flatMap((name) => {
    const path = onPath(name, env);
    return path ? { name, path } : [];
  });
  const folder = join(cacheDir, 'launchers', digestOf([engines, FORGETS_OUTER_RUN]));
  for (const { name, path } of engines.filter(({ name }) => !existsSync(join(folder, name)))) {
    const script = `#!/bin/sh\n${FORGETS_OUTER_RUN}\nexec '${path.replaceAll("'", "'\\''")}' "$@"\n`;
    await writeAtomically(join(folder, name), script, 0o700);
  }
  const first = (entry: string, rest: string | undefined) => (rest ? entry + delimiter + rest : entry);
  return {
    ...(engines.length > 0 && { PATH: first(folder, env.PATH) }),
    GIT_CEILING_DIRECTORIES: first(dirname(workdir), env.GIT_CEILING_DIRECTORIES),
  };
}

const traceIn = (folder: string) => join(folder, 'git-trace');

/** Has git record what becomes of it, wherever in a run it is called. */
export const tracingGit = (ctx: EngineContext): EngineContext => ({
  ...ctx,
  env: { GIT_TRACE2_EVENT: traceIn(ctx.sandbox ? TEMP_INSIDE : ctx.scratchDir), ...ctx.env },
});

/** What did not go for a run's programs as it would have in the module's folder. `ended` names what was killed. */
export async function programWarnings(ctx: EngineContext, ended: string[]): Promise<Diagnostic[]> {
  const file = traceIn(ctx.sandbox?.temp ?? ctx.scratchDir);
  // It only serves a warning, so nothing that a module has done to it may fail the run.
  const trace = await readSeen(ctx, file).catch(() => undefined);
  if (trace !== undefined) await rm(file).catch(() => undefined);
  // The words are translated, and these two parts of them are not.
  const foundNoRepository = /"event":"error".*(?:: ?\.git"|GIT_DISCOVERY_ACROSS_FILESYSTEM)/.test(trace ?? '');
  return [
    foundNoRepository && {
      summary: "A program asked git, and the module's copy is no repository",
      detail:
        'What it reads from git is empty or wrong. Pass that in instead, as with --var rev="$(git rev-parse HEAD)".',
    },
    ended.length > 0 && {
      summary: `A background process was ended with the run: ${firstFew([...new Set(ended)], 5)}`,
      detail: ctx.sandbox
        ? "Nothing outlives a run in the worker's sandbox. Start it elsewhere, as a service."
        : 'To keep one, start it with setsid and outside the workdir, which is removed: ' +
          '`cd / && setsid COMMAND </dev/null >/dev/null 2>&1 &`.',
    },
  ].flatMap((warning) => (warning ? { severity: 'warning', ...warning } : []));
}

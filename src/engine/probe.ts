import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { textOf } from '../model/text.js';
import { digestOf, readJson, writeAtomically } from './cache-files.js';
import { type EngineContext, identifyBinary } from './engine.js';
import { runEngine, throwIfCancelled } from './run.js';
import { inCleanRoom } from './sandbox/sandbox.js';
import { recordBackend } from './state-backend.js';

const LINKS = 4;
/** Terraform merges saves that come close together, and a loaded host makes that likelier. */
const ATTEMPTS = 3;

/** Whether `saveEveryChange` works with this engine. It rests on an overflow that any release may fix. */
export async function savesEveryChange(ctx: EngineContext): Promise<boolean> {
  const { id } = await identifyBinary(ctx.engine.path);
  const file = join(ctx.cacheDir, 'engines', `${digestOf([id, ctx.engine.version])}.probe.json`);
  const known = await readJson<{ saves: boolean }>(file);
  if (known) return known.saves;

  let saves: boolean | undefined = false;
  for (let attempt = 0; attempt < ATTEMPTS && saves === false; attempt++) saves = await inCleanRoom(ctx, probe);
  if (saves !== undefined) await writeAtomically(file, JSON.stringify({ saves }));
  return saves ?? false;
}

/** Gives no answer when the engine fails, since the cause may pass. */
async function probe(ctx: EngineContext): Promise<boolean | undefined> {
  const { cwd } = ctx;
  const chain = Array.from({ length: LINKS }, (_, n) => [
    `link${n}`,
    { depends_on: n === 0 ? [] : [`terraform_data.link${n - 1}`] },
  ]);
  const config = { terraform: { backend: { http: {} } }, resource: { terraform_data: Object.fromEntries(chain) } };
  await writeFile(join(cwd, 'main.tf.json'), JSON.stringify(config));
  await recordBackend(cwd);

  const sizes = new Set<number>();
  const exit = await runEngine(
    { ...ctx, proxy: false },
    {
      args: ['apply', '-json', '-auto-approve', '-input=false', '-lock=false'],
      state: undefined,
      saveEveryChange: true,
      async onSave(state) {
        sizes.add(textOf(state).match(/"name":\s*"link\d"/g)?.length ?? 0);
      },
    },
  );
  throwIfCancelled(ctx);
  return exit.code === 0 ? chain.every((_, n) => sizes.has(n + 1)) : undefined;
}

import { TempehError } from '../model/errors.js';
import type { EngineContext } from './engine.js';
import { EngineFailure } from './failure.js';
import { DISK_FULL, runEngine, throwIfCancelled } from './run.js';

const OPEN_BRACE = 0x7b;

/** A saved plan as JSON, with its secrets in the clear. */
export async function showPlan(
  ctx: EngineContext,
  { planFile, state }: { planFile: string; state: Uint8Array | undefined },
): Promise<Uint8Array> {
  let document: Uint8Array | undefined;
  const exit = await runEngine(ctx, {
    args: ['show', '-json', '-no-color', planFile],
    reads: [planFile],
    state,
    // The document is one line, and warnings may surround it.
    onLine(line) {
      if (line[0] === OPEN_BRACE) document = line;
    },
  });
  if (exit.diskFull) throw new TempehError('unavailable', DISK_FULL);
  if (exit.code === 0 && document) return document;
  throwIfCancelled(ctx);
  throw new EngineFailure('The engine could not read the saved plan.', exit);
}

import { has } from '../model/engines.js';
import type { EditAction } from '../model/state-edit.js';
import type { EngineContext } from './engine.js';
import { type EngineExit, runEngine } from './run.js';

const COMMANDS: Record<EditAction, string[]> = {
  rm: ['state', 'rm'],
  mv: ['state', 'mv'],
  taint: ['taint'],
  untaint: ['untaint'],
};

export interface EngineEditOptions {
  action: EditAction;
  addresses: string[];
  state: Uint8Array;
  /** For modules whose `source` or `version` uses a variable. */
  varFiles: string[];
}

/** These commands start no provider, and report errors only as text, on stderr. The new state is in the exit. */
export function runEdit(
  ctx: EngineContext,
  { action, addresses, state, varFiles }: EngineEditOptions,
): Promise<EngineExit> {
  const takesVariables = has(ctx.engine, 'getVariables') && !(ctx.engine.name === 'terraform' && action === 'untaint');
  const flags = takesVariables ? varFiles.map((file) => `-var-file=${file}`) : [];
  const args = [...COMMANDS[action], '-no-color', '-lock=false', ...flags, ...addresses];
  return runEngine({ ...ctx, proxy: false }, { args, reads: varFiles, state, onLine: () => undefined });
}

import { plannedSteps } from '../formats/plan/steps.js';
import { has } from '../model/engines.js';
import type { Diagnostic } from '../model/events.js';
import type { EngineContext } from './engine.js';
import { clearError, markApplyable } from './plan-file.js';
import type { EngineExit } from './run.js';
import { showPlan } from './show.js';

const INVALID = 'Invalid refresh-only plan';

/** Leaves a refresh-only plan as the engine's later versions would have saved it, and gives the exit to match. */
export async function mendRefreshPlan(
  ctx: EngineContext,
  plan: { planFile: string; state: Uint8Array | undefined },
  exit: EngineExit,
): Promise<EngineExit> {
  if (exit.code === 0 && has(ctx.engine, 'outputRefreshFails')) await markApplyable(plan.planFile);
  if (exit.code !== 1 || !has(ctx.engine, 'ephemeralRefreshFails')) return exit;

  // The engine raises this error last, about a plan that is whole, and saves the plan all the same.
  const isError = ({ severity }: Diagnostic) => severity === 'error';
  const errors = exit.diagnostics.filter(isError);
  if (errors.length !== 1 || errors[0]?.summary !== INVALID) return exit;
  // It guards against a refresh that would change something, and that guard must hold.
  if (plannedSteps(await showPlan(ctx, plan)).length > 0) return exit;
  await clearError(plan.planFile);
  return { ...exit, code: 0, diagnostics: exit.diagnostics.filter((diagnostic) => !isError(diagnostic)) };
}

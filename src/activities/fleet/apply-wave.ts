import { unlessDamaged } from '../../model/errors.js';
import { type Halt, isSuccess, type Step, type Summary } from '../../model/fleet/run.js';
import { isLastWave, stepsOfWave } from '../../model/fleet/summary.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import { applyStep } from './apply-step.js';
import { summariseWithValues } from './describe-plan.js';
import type { Driver } from './driver.js';
import { recheck } from './health.js';
import { withdrawRelease } from './withdraw-release.js';

export interface WaveApplied {
  halt?: Halt | undefined;
  /** It has stopped, and is to undo what it changed. */
  rollsBack?: boolean | undefined;
  /** Nothing more is decided until the wave has baked this long, and has been checked again. */
  bakeMs?: number | undefined;
  /** Some plans await the next round's approval. */
  asks?: boolean;
  complete?: boolean;
}

/** Applies one wave. An instance that has begun is followed to its end, whatever halts the others. */
export async function applyWave(driver: Driver, round: number, wave: number): Promise<WaveApplied> {
  const { folder, run } = driver;
  const begun = folder.documents<true>(`begun/${round}`);
  const held = folder.plans(round + 1);
  const [summary] = (await Promise.all([folder.summaries.get('0'), begun.load(), held.load()])) as [
    Summary,
    ...unknown[],
  ];
  let halt: Halt | undefined;
  if (round === 0 && wave === 0 && !(await driver.halt(true))) {
    await each(
      run.steps.filter(({ name }) => !begun.known.has(name)),
      (step) => unlessDamaged(dropEarlierPlan(driver, step)),
      run.concurrency,
    );
    if (run.undoes && !run.unattended) await withdrawRelease(driver, run.undoes);
  }
  const steps = stepsOfWave(run, summary, wave);
  await driver.each(steps, async (step) => {
    const { name } = step;
    if (held.known.has(name)) return false;
    if (!begun.known.has(name)) {
      if (await driver.block(step)) return true;
      // One of an earlier wave awaits the next round.
      if (driver.upstreamOf(step).some((need) => !driver.outcomeOf(need))) return false;
      halt ??= await driver.haltBeforeStart(true);
      if (halt) return false;
      await begun.add(name, true);
    }
    const end = await applyStep(driver, step, round);
    if (end && 'outcome' in end) await driver.conclude(name, end);
    else if (end) await held.add(name, end);
    return Boolean(driver.outcomeOf(name));
  });
  const bakes = steps.some(({ name }) => driver.outcomeOf(name)?.baking?.round === round);
  if (!bakes || halt) return endWave(driver, round, isLastWave(summary, wave), halt);
  const now = await driver.halt(true);
  return now && now !== 'paused' ? halted(driver, now) : { bakeMs: run.bakeMs };
}

/** Checks again each instance of a wave that has baked. */
export async function checkWave(driver: Driver, round: number, wave: number): Promise<WaveApplied> {
  const { folder, run } = driver;
  const summary = (await folder.summaries.get('0')) as Summary;
  const check = async ({ name }: Step) => {
    const { baking } = driver.outcomeOf(name) ?? {};
    if (baking?.round !== round || (await folder.isOver())) return;
    await driver.revise(name, () => recheck(driver, name, baking.failedBefore));
  };
  await each(stepsOfWave(run, summary, wave), check, run.concurrency);
  // Once it is halted some may not have been checked, so it cannot count as complete.
  const halt = await driver.halt(true);
  return halt ? halted(driver, halt) : endWave(driver, round, isLastWave(summary, wave), undefined);
}

const halted = ({ run }: Driver, halt: Halt): WaveApplied => ({
  halt,
  rollsBack: halt === 'stopped' && run.onFailure === 'rollback',
});

async function endWave(driver: Driver, round: number, last: boolean, earlier: Halt | undefined): Promise<WaveApplied> {
  const { folder, run, session } = driver;
  const complete = run.steps.every(({ name }) => isSuccess(driver.outcomeOf(name) ?? { outcome: 'blocked' }));
  if (complete) return { complete };
  const halt = (await driver.halt(true)) ?? earlier;
  if (halt) return halted(driver, halt);
  const held = folder.plans(round + 1);
  if (!last || (await held.load()).length === 0) return {};
  await folder.summaries.add(
    String(round + 1),
    await summariseWithValues(session.store, { ...run, waves: [] }, held.known),
  );
  return { asks: true };
}

/**
 * An approved run asks an instance to be something else than an earlier plan would make it. That holds even where the
 * run then finds nothing to change, or fails. It does not where the run has been told to leave the instance alone.
 */
async function dropEarlierPlan(driver: Driver, { name, undo }: Step): Promise<void> {
  if (driver.outcomeOf(name) && (undo || driver.review)) return;
  const pending = (await readRecord(driver.session.store, name))?.pending;
  if (pending && !pending.resumes) await driver.operate(name, 'supersede', { kind: 'reject', planId: pending.id });
}

// What a seed means: what runs, on which engine, which part dies and when, and how the operator recovers.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { inTurn, SCENARIOS } from './scenarios.mjs';

/** @import { Kill } from './types.js' */

/** @type {Kill['engine'][]} */
export const ENGINES = ['tofu', 'terraform'];
/** @type {Kill['recovery'][]} */
export const RECOVERIES = ['retry', 'import'];
/** @type {Kill['part'][]} */
export const PARTS = ['cli', 'worker', 'temporal', 'provider', 'engine', 'supervisor', 'host'];
/** The parts whose death can lose something come up twice as often. */
const DRAW = [...PARTS, ...PARTS.slice(3)];
const LONGEST_DELAY_MS = 150;

/**
 * Seeds take turns, so any 40 in a row hold every scenario, engine and recovery together. The 11 turns of the parts
 * share no factor with 40, so any 440 hold each of those with every part.
 *
 * A moment is a step of the run and a delay after it, so that it means much the same on a slow machine.
 * Step -1 is the start of the operation, 0 the start of its apply, and N the arrival of the Nth write or action.
 * @param {number} seed @returns {Kill}
 */
export function killOf(seed) {
  const names = /** @type {Kill['scenario'][]} */ (Object.keys(SCENARIOS));
  const turn = seed - 1;
  const scenario = inTurn(names, turn);
  const variant = (turn % names.length) + Math.floor(turn / names.length);
  const { steps, onlyEngine } = SCENARIOS[scenario];

  const bytes = createHash('sha256').update(String(seed)).digest();
  /** @param {number} limit @param {number} word */
  const below = (limit, word) => bytes.readUInt32BE(4 * word) % limit;
  const step = below(steps + 2, 1) - 1;
  return {
    seed,
    scenario,
    engine: onlyEngine ?? inTurn(ENGINES, variant),
    recovery: inTurn(RECOVERIES, Math.floor(variant / 2)),
    part: inTurn(DRAW, turn),
    step,
    delayMs: below(LONGEST_DELAY_MS * (step < 1 ? 4 : 1), 2),
  };
}

/**
 * Strikes at the kill's moment, or as soon after it as the victim exists. Returns false if the run ended first.
 * @param {Kill} kill
 * @param {{ steps(): number, reached(step: number): boolean, ended(): boolean, strike(): unknown }} run
 */
export async function strikeAt({ step, delayMs }, run) {
  const reached = () => (step < 1 ? run.reached(step) : run.steps() >= step);
  while (!run.ended() && !reached()) await sleep(10);
  await sleep(delayMs);
  for (; !run.ended(); await sleep(10)) if (await run.strike()) return true;
  return false;
}

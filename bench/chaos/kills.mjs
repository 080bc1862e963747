// What a seed means: which part dies, and when.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { NAMES } from './cloud.mjs';

export const PARTS = ['cli', 'worker', 'temporal', 'provider', 'engine', 'supervisor', 'host'];
/** The parts whose death can lose something come up twice as often. */
const DRAW = [...PARTS, ...PARTS.slice(3)];
const LONGEST_DELAY_MS = 150;

/**
 * A moment is a step of the run and a delay after it, so that it means much the same on a slow machine.
 * Step -1 is the start of the operation, 0 the start of its apply, and N the arrival of the Nth create.
 */
export function killOf(seed) {
  const bytes = createHash('sha256').update(String(seed)).digest();
  const below = (limit, word) => bytes.readUInt32BE(4 * word) % limit;
  const step = below(NAMES.length + 2, 1) - 1;
  return { seed, part: DRAW[below(DRAW.length, 0)], step, delayMs: below(LONGEST_DELAY_MS * (step < 1 ? 4 : 1), 2) };
}

/** Strikes at the kill's moment, or as soon after it as the victim exists. Returns false if the run ended first. */
export async function strikeAt({ step, delayMs }, run) {
  const reached = () => (step < 1 ? run.reached(step) : run.objects.length >= step);
  while (!run.ended() && !reached()) await sleep(10);
  await sleep(delayMs);
  for (; !run.ended(); await sleep(10)) if (await run.strike()) return true;
  return false;
}

import { invalid } from '../errors.js';
import { quoted } from '../names.js';

/** How many instances are done once the wave is, counting those of earlier waves. */
export type Wave = { count: number } | { percent: number };

const MOST_WAVES = 100;

export function parseWaves(given: string | readonly (string | number)[]): Wave[] {
  const texts = (typeof given === 'string' ? given.split(',') : given).map((part) => String(part).trim());
  const refuse = (problem: string) =>
    invalid(`${quoted(texts.join())} is not a list of waves: ${problem}. Write rising totals, as in 1,10%,100%.`);
  if (texts.length === 0 || texts.length > MOST_WAVES) throw refuse(`there must be 1 to ${MOST_WAVES}`);
  const last = { count: 0, percent: 0 };
  return texts.map((text) => {
    const unit = text.endsWith('%') ? 'percent' : 'count';
    const size = /^(?:\d{1,9}|\d{1,3}(?:\.\d{1,2})? ?%)$/.test(text) ? Number.parseFloat(text) : 0;
    if (size <= 0 || (unit === 'percent' && size > 100)) throw refuse(`${quoted(text)} is no count or percentage`);
    if (size <= last[unit]) throw refuse(`${text} is no more than a wave before it`);
    last[unit] = size;
    return unit === 'percent' ? { percent: size } : { count: size };
  });
}

/** A percentage rounds up, a wave that would add nobody is dropped, and those left over make a last wave. */
export function cutWaves<T>(items: T[], waves: Wave[]): T[][] {
  const cut: T[][] = [];
  let done = 0;
  for (const wave of [...waves, { percent: 100 }]) {
    const total = 'count' in wave ? wave.count : Math.ceil((items.length * Math.round(wave.percent * 100)) / 10_000);
    const end = Math.min(total, items.length);
    if (end <= done) continue;
    cut.push(items.slice(done, end));
    done = end;
  }
  return cut;
}

import type { Few } from '../../service/views/types.js';

export const number = (count: number): string => count.toLocaleString('en');

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** `awaiting-approval` becomes "Awaiting approval". */
export const sentenceCase = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).replaceAll('-', ' ');

export const andMore = ({ count, first }: Few<unknown>): string =>
  count > first.length ? ` and ${number(count - first.length)} more` : '';

export const pairsOf = (labels: Record<string, string>): string[] =>
  Object.entries(labels).map((pair) => pair.join('='));

/** A local module is told by its folder, since its whole path is of one person's machine. */
export const shortModule = (source: string): string =>
  source.startsWith('/') ? (source.split('/').at(-1) as string) : source;

const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 } as const;
const relative = new Intl.RelativeTimeFormat('en');

export function fromNow(time: string, nowMs: number): string {
  const seconds = (Date.parse(time) - nowMs) / 1000;
  if (seconds > -60 && seconds < 1) return 'just now';
  const [unit, size] = Object.entries(UNITS).find(([, size]) => Math.abs(seconds) >= size) ?? ['second', 1];
  return relative.format(Math.round(seconds / size), unit as keyof typeof UNITS);
}

/** Of a list that someone has typed, with spaces or commas. */
export const wordsIn = (text = ''): string[] => text.split(/[\s,]+/).filter(Boolean);

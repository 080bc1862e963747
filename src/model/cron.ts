import { invalid } from './errors.js';
import { quoted } from './names.js';

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const SHORTHANDS = ['@hourly', '@daily', '@weekly', '@monthly', '@yearly'];
const LONGEST_EXPRESSION = 500;

interface Field {
  what: string;
  least: number;
  most: number;
  /** Names for the values from `least` on. */
  names?: string[];
}

const FIELDS: Field[] = [
  { what: 'minute', least: 0, most: 59 },
  { what: 'hour', least: 0, most: 23 },
  { what: 'day of the month', least: 1, most: 31 },
  { what: 'month', least: 1, most: 12, names: MONTHS },
  { what: 'day of the week', least: 0, most: 7, names: WEEKDAYS },
];

/**
 * Checks a cron expression, and returns it with single spaces. Temporal takes more than it should:
 * it reads a sixth field as a year, and accepts a date that never comes.
 */
export function checkCron(text: string): string {
  const wrong = (why: string) =>
    invalid(
      `${quoted(text)} is not a valid cron expression: ${why}. Give minute, hour, day of the month, month and ` +
        `day of the week, as in "30 2 * * mon-fri", or one of ${SHORTHANDS.join(', ')}.`,
    );
  if (typeof text !== 'string' || text.length > LONGEST_EXPRESSION) throw wrong('it must be one short line');
  const parts = text.split(/\s+/).filter(Boolean);
  const tidy = parts.join(' ').toLowerCase();
  if (SHORTHANDS.includes(tidy)) return tidy;
  if (parts.length !== FIELDS.length) throw wrong(`it needs 5 fields, and has ${parts.length}`);

  const [, , days = [], months = []] = FIELDS.map((field, index) =>
    (parts[index] as string).split(',').flatMap((term) => {
      const values = valuesOf(term.toLowerCase(), field);
      if (!values) throw wrong(`${quoted(term)} does not fit the ${field.what}, which is ${field.least}-${field.most}`);
      return values;
    }),
  );
  if (!months.some((month) => days.some((day) => day <= (LONGEST_MONTHS[month - 1] as number)))) {
    throw wrong('that date never comes');
  }
  return tidy;
}

function valuesOf(term: string, { least, most, names = [] }: Field): number[] | undefined {
  const [matched, from, to, step] = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(term) ?? [];
  const read = (word: string) =>
    /^\d+$/.test(word) ? Number(word) : names.includes(word) ? least + names.indexOf(word) : Number.NaN;
  const first = from === undefined ? least : read(from);
  const last = to !== undefined ? read(to) : from === undefined || step ? most : first;
  const stride = Number(step ?? 1);
  if (!matched || !(least <= first && first <= last && last <= most && stride >= 1 && stride <= most)) return undefined;
  return Array.from({ length: Math.floor((last - first) / stride) + 1 }, (_, index) => first + index * stride);
}

/** A time zone's name as Temporal spells it. */
export function checkTimeZone(name: string): string {
  try {
    if (/^[A-Za-z]/.test(name)) {
      const known = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
      // Node turns some current names into older ones, so its answer serves only to mend the case.
      return known.toLowerCase() === name.toLowerCase() ? known : name;
    }
  } catch {
    // Reported below.
  }
  throw invalid(`${quoted(name)} is not a time zone. Use a name such as UTC or Europe/Berlin.`);
}

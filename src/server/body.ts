import type * as z from 'zod';
import { invalid } from '../model/errors.js';
import { quoted } from '../model/names.js';
import { SERVER_LIMITS } from './limits.js';

const [QUOTE, BACKSLASH, COMMA] = Buffer.from('"\\,');
const [OPENING, CLOSING] = [Buffer.from('[{'), Buffer.from(']}')];

/** Refuses JSON that is too deep or has too many parts, before it is parsed. */
export function checkShape(json: Buffer, nesting: number = SERVER_LIMITS.nesting): void {
  const { values } = SERVER_LIMITS;
  let [depth, count] = [0, 0];
  for (let at = 0; at < json.length; at += 1) {
    const byte = json[at];
    if (byte === QUOTE) {
      for (at += 1; at < json.length && json[at] !== QUOTE; at += 1) if (json[at] === BACKSLASH) at += 1;
    } else if (byte === CLOSING[0] || byte === CLOSING[1]) depth -= 1;
    else if (byte === OPENING[0] || byte === OPENING[1]) [depth, count] = [depth + 1, count + 1];
    else if (byte === COMMA) count += 1;
    if (depth > nesting) throw invalid(`The request is nested more than ${nesting} levels deep.`);
    if (count > values) throw invalid(`The request has more than ${values.toLocaleString('en')} values.`);
  }
}

/** An error names the place and never quotes a value, which may be a secret. */
export function parsePart<T>(part: string, schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const place = issue?.path.length ? `, at ${quoted(issue.path.join('.'))}` : '';
  const fault = issue?.code === 'unrecognized_keys' ? `there is no field ${quoted(issue.keys[0])}` : issue?.message;
  throw invalid(`In the request's ${part}${place}: ${fault}.`);
}

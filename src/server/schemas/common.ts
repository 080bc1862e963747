import * as z from 'zod';
import { LIMITS } from '../../model/limits.js';
import { isName, NAME_FORM } from '../../model/names.js';
import { SERVER_LIMITS } from '../limits.js';
import { listOf, recordOf } from './collections.js';

export const strict = z.strictObject;
export const flag = z.boolean().optional();
export const text = z.string().max(4096);
export const texts = listOf(text, 10_000);
export const count = z.int().min(0);
export const name = z.string().max(LIMITS.nameLength).refine(isName, `expected a name of ${NAME_FORM}`);
export const names = listOf(name, SERVER_LIMITS.steps);
export const mapOf = <T>(value: z.ZodType<T>) => recordOf(text, value);
export const labels = mapOf(text);
/** Every request that goes in the audit trail may have this. */
export const reason = z.string().max(LIMITS.reasonLength).optional();
export const onlyReason = strict({ reason });

export const base64 = z.string().meta({ contentEncoding: 'base64' });
export const bytesOf = (encoded: string): Uint8Array => Buffer.from(encoded, 'base64');

export function pathSchema(path: string) {
  return z.object(Object.fromEntries((path.match(/(?<=:)\w+/g) ?? []).map((parameter) => [parameter, name])));
}

// In a query, everything is text, and a key that is repeated gives a list.

export const queryFlag = z.stringbool().optional();
export const queryNumber = z.coerce.number().pipe(z.int()).optional();
export const queryList = z
  .union([text, texts])
  .transform((given) => [given].flat())
  .optional();
export const queryLabels = z
  .union([text, texts])
  .transform((given) => [given].flat())
  .refine((pairs) => pairs.every((pair) => pair.includes('=')), 'expected KEY=VALUE')
  .transform((pairs) => Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s) as [string, string])))
  .optional();

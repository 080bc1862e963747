import { invalid, messageOf } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { lineOfError, strictJson } from '../files/json.js';
import { decodeText } from '../files/text.js';
import { parseState } from './file.js';

/**
 * A state as a person or a shell saved it, as the engine reads it: UTF-8 with no BOM, LF and no comments.
 * One that the engine wrote comes back byte for byte. What is no state is refused, under the name of its `file`.
 */
export async function plainState(given: Uint8Array | string, file?: string): Promise<Uint8Array> {
  if (typeof given !== 'string' && !(given instanceof Uint8Array)) {
    throw invalid('A state must be the text or the bytes of its file. Once parsed, its numbers may have lost digits.');
  }
  const bytes = Buffer.from(given);
  // `parseState` has a better message for each of these than the decoder has.
  const unfit = bytes.length > LIMITS.stateBytes || bytes.toString('latin1', 0, 2) === 'PK';
  const text = unfit ? '' : decodeText(bytes, file ?? 'The state');
  const decoded = unfit ? bytes : Buffer.from(text);
  if (refusalOf(decoded) === undefined) return decoded;

  const strict = strictJson(text);
  const plain = unfit ? bytes : Buffer.from(strict);
  const refusal = refusalOf(plain);
  if (refusal === undefined) return plain;
  const line = /truncated or damaged/.test(refusal) ? `, line ${await lineOfError(strict)}` : '';
  throw invalid(file ? `${file}${line}: ${refusal}` : refusal);
}

function refusalOf(bytes: Uint8Array): string | undefined {
  try {
    parseState(bytes);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

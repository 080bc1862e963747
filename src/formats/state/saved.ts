import { invalid, messageOf } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { lineOfError } from '../files/json.js';
import { decodeText, lineAt } from '../files/text.js';
import { offsetPastDepth, repeatedKeys, strictJson } from '../json-reader.js';
import { objectsOf, parseState, type StateFile, TruncatedState, tooLarge } from './file.js';

export const NESTED_TOO_DEEP = `nests values more than ${LIMITS.stateDepth} levels deep, which is the limit. Keep such a value as a JSON string.`;

/**
 * A state as a person or a shell saved it, as the engine reads it: UTF-8 with no BOM, LF and no comments.
 * One that the engine wrote comes back byte for byte. What is no state, or has two readings, is refused under the name
 * of its `file`.
 */
export async function plainState(given: Uint8Array | string, file?: string): Promise<Uint8Array> {
  if (typeof given !== 'string' && !(given instanceof Uint8Array)) {
    throw invalid('A state must be the text or the bytes of its file. Once parsed, its numbers may have lost digits.');
  }
  const bytes = Buffer.from(given);
  const refuse = (problem: string, line?: number) =>
    invalid(file ? `${file}${line ? `, line ${line}` : ''}: ${problem}` : problem);
  if (bytes.length > LIMITS.stateBytes) throw refuse(tooLarge(bytes.length));
  // `parseState` has a better message for an archive than the decoder has.
  const unfit = bytes.toString('latin1', 0, 2) === 'PK';
  const text = unfit ? '' : decodeText(bytes, file ?? 'The state');
  const deep = offsetPastDepth(text, LIMITS.stateDepth);
  if (deep !== undefined) throw refuse(`The state ${NESTED_TOO_DEEP}`, lineAt(text, deep));
  const decoded = unfit ? bytes : Buffer.from(text);
  const strict = unfit || refusalOf(decoded) === undefined ? text : strictJson(text);
  const plain = strict === text ? decoded : Buffer.from(strict);

  const refusal = refusalOf(plain);
  if (refusal)
    throw refuse(messageOf(refusal), refusal instanceof TruncatedState ? await lineOfError(strict) : undefined);
  // The engines merge the two values of a repeated key, where JavaScript takes the last.
  const [repeated] = repeatedKeys(strict);
  if (repeated) {
    throw refuse('The state sets a key twice, as after a bad merge. Keep one.', lineAt(strict, repeated.offset));
  }
  const slip = slipIn(parseState(plain));
  if (slip) throw refuse(slip);
  return plain;
}

/** What no engine writes, and an engine would not read as Tempeh does. */
function slipIn(state: StateFile): string | undefined {
  const objects = objectsOf(state);
  const records = [
    state,
    ...Object.values(state.outputs ?? {}),
    ...(state.resources ?? []),
    ...objects.map(({ instance }) => instance),
  ];
  // The engines take `Resources` for `resources`.
  if (records.some((record) => Object.keys(record).some((key) => /[A-Z\P{ASCII}]/u.test(key)))) {
    return "One of the state's own fields, such as resources or instances, is not in lower case. Correct it.";
  }
  const distinct = new Set(objects.map(({ address, instance }) => `${address} ${instance.deposed ?? ''}`));
  return distinct.size < objects.length ? 'The state lists one resource instance twice. Keep one.' : undefined;
}

function refusalOf(bytes: Uint8Array): unknown {
  try {
    parseState(bytes);
    return undefined;
  } catch (error) {
    return error;
  }
}

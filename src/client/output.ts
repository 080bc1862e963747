import { parseValue } from '../formats/exact-json.js';
import { invalid, TempehError } from '../model/errors.js';
import type { ReasonOption } from '../model/options.js';
import type { Backend } from '../service/backend.js';

export interface OutputOptions extends ReasonOption {
  showSecrets?: boolean | undefined;
  /** Give a string, number or bool as text, and refuse any other value. */
  raw?: boolean | undefined;
}

/** One output's value. It throws rather than give a script a placeholder. */
export async function readOutput(backend: Backend, name: string, key: string, options: OutputOptions) {
  const outputs = await backend.outputs(name, { key, showSecrets: options.showSecrets ?? false });
  const { json, hiddenBecause } = outputs[key] ?? {};
  if (json === undefined) {
    const why = hiddenBecause ? ` (${hiddenBecause})` : '';
    throw new TempehError('refused', `The output ${key} of ${name} is sensitive${why}. Add --show-secrets to get it.`);
  }
  if (!options.raw) return parseValue(json);
  if (json.startsWith('"')) return JSON.parse(json) as string;
  // As the engine spelled it, with every digit and no exponent.
  if (/^[-\dtf]/.test(json)) return json;
  const found = json === 'null' ? 'null' : json.startsWith('[') ? 'a list' : 'a map or an object';
  throw invalid(`--raw prints only a string, a number or a bool, and the output ${key} is ${found}. Use --json.`);
}

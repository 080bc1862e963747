import { LosslessNumber } from 'lossless-json';
import { MASKED } from '../model/changes.js';
import { unlessInvalid } from '../model/errors.js';
import type { ShownValue } from '../model/inventory.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { Secrets } from '../model/secrets.js';
import type { Input, InputValue, Variable } from '../model/spec.js';
import { exactNumber } from './exact-json.js';
import { Computed } from './files/hcl-values.js';
import { faultIn } from './files/text.js';
import { leavesOf, Plain, stringify } from './files/tree.js';
import { inputTree } from './files/values.js';
import { readYaml } from './files/yaml.js';
import { isObject, type Json, parseJson } from './state/json.js';
import { Mask, toJson } from './state/mask.js';

type WithInputs = Pick<PinnedSpec, 'spec' | 'snapshot'>;

/** The inputs that are masked whatever they hold. */
export function secretInputs(pinned: WithInputs): string[] {
  return declaredInputs(pinned).flatMap(([name, { secret }, { sensitive, ephemeral }]) =>
    secret || sensitive || ephemeral ? name : [],
  );
}

/** A spec's inputs as the module reads them, with each part that holds a secret masked, and all of those in `hidden`. */
export async function showInputs(
  pinned: WithInputs,
  secrets: Secrets,
  hidden: string[] = [],
): Promise<Record<string, ShownValue>> {
  const mask = new Mask({ secrets });
  const masked = new Set([...hidden, ...secretInputs(pinned)]);
  const show = async (name: string, { value }: Input, { type }: Variable) => {
    // What an earlier release took may be refused today, and cannot be searched for secrets unread.
    const tree = masked.has(name) ? undefined : await readInput(value, type, name).catch(unlessInvalid);
    if (tree === undefined) return MASKED;
    if (tree instanceof Computed) return mask.findsSecretIn([tree.source, ...tree.texts]) ? MASKED : tree.source;
    return plain(toJson(mask.value(parseJson(stringify(tree)))));
  };
  return Object.fromEntries(
    await Promise.all(declaredInputs(pinned).map(async (one) => [one[0], await show(...one)] as const)),
  );
}

/** Unquoted YAML that is spelled the same whichever type it has. */
const SPELLED_ALIKE = /^(?:true|false|0|-?[1-9]\d*)$/;

/** The parser that a type with attributes needs takes longer to load than all the rest of `status`, and seldom matters. */
async function readInput(value: InputValue, type: string | undefined, name: string) {
  if (!type || /^[\w()]+$/.test(type)) return inputTree(value, type, name);
  const leaves = 'yaml' in value ? [...leavesOf(await readYaml(value.yaml, faultIn(name)))] : [];
  const matters = leaves.some((leaf) => leaf instanceof Plain && !SPELLED_ALIKE.test(leaf.text));
  return inputTree(value, matters ? type : 'any', name);
}

/** A shared variable file may hold another module's secret, which nothing here says to be one. */
function declaredInputs({ spec, snapshot }: WithInputs): [string, Input, Variable][] {
  const variables = new Map(Object.entries(snapshot.info.variables));
  return Object.entries(spec.inputs).flatMap(([name, input]) => {
    const declared = variables.get(name);
    return declared ? [[name, input, declared]] : [];
  });
}

function plain(json: Json): ShownValue {
  if (json instanceof LosslessNumber) {
    const number = exactNumber(json.value);
    return typeof number === 'number' ? number : json.value;
  }
  if (isObject(json)) return Object.fromEntries(Object.entries(json).map(([key, item]) => [key, plain(item)]));
  return Array.isArray(json) ? json.map(plain) : json;
}

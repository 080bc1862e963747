import type { ValuePath } from '../../model/spec.js';
import { Computed } from '../files/hcl-values.js';
import { Digits, leavesOf, stringify, type Tree } from '../files/tree.js';
import { GENERATED } from '../module/config-files.js';

/** A variable of the root module, with the value that Tempeh gives it. */
export interface RootVariable {
  name: string;
  value: Tree | Computed;
  sensitive: boolean;
  ephemeral: boolean;
  /** Every command needs it, to load the configuration. */
  constant?: boolean | undefined;
  /** It overrides a value that the engine finds by itself, in the root's own files or the environment. */
  overrides?: boolean;
  /** The places in it that the module is to get as unknown. */
  unknownAt?: ValuePath[] | undefined;
}

export interface VariableFile {
  name: string;
  content: string;
  /** The apply of a saved plan needs this file again. */
  ephemeral: boolean;
}

/** Blocks with no type: the module or the provider converts each value. */
export function declarations(variables: RootVariable[]): Record<string, object> {
  return Object.fromEntries(
    variables.map(({ name, sensitive, ephemeral, constant }) => [
      name,
      { ...(sensitive && { sensitive }), ...(ephemeral && { ephemeral }), ...(constant && { const: true }) },
    ]),
  );
}

/** The files sort after all of `ownFiles`, so that they also win where the engine finds them by itself. */
export function variableFiles(variables: RootVariable[], ownFiles: string[], readAtApply: boolean): VariableFile[] {
  // A tofu that reads variables at apply also reads the overridden values again, and refuses them as a mismatch.
  const neededAtApply = ({ ephemeral, overrides }: RootVariable) => ephemeral || (readAtApply && overrides === true);
  const last = ownFiles.at(-1);
  const stem = last === undefined || last < GENERATED ? GENERATED : `${last}_${GENERATED}`;
  return [false, true].flatMap((ephemeral) => {
    const json: string[] = [];
    const hcl: string[] = [];
    for (const { name, value } of variables.filter((variable) => neededAtApply(variable) === ephemeral)) {
      if (value instanceof Computed) hcl.push(`${name} = ${value.source}\n`);
      else json.push(`  ${JSON.stringify(name)}: ${stringify(value)}`);
    }
    const name = `${stem}${ephemeral ? '_ephemeral' : ''}.auto.tfvars`;
    // One to a line, because the engine's errors quote the line.
    return [
      ...(json.length > 0 ? [{ name: `${name}.json`, content: `{\n${json.join(',\n')}\n}\n`, ephemeral }] : []),
      ...(hcl.length > 0 ? [{ name, content: hcl.join(''), ephemeral }] : []),
    ];
  });
}

/** The strings and numbers in a value. */
export function textsOf(value: Tree): string[] {
  return [...leavesOf(value)].flatMap((leaf) =>
    leaf instanceof Digits ? leaf.text : typeof leaf === 'string' ? leaf : [],
  );
}

/** Hiding such a setting would blank out half of every message and protect nothing. */
export function isPublicSetting(key: string, value: Tree): boolean {
  const isPort = /port$/i.test(key) && /^\d{1,5}$/.test(textsOf(value).join());
  return /(?:region|zone|location|profile)$/i.test(key) || isPort || value === 'true' || value === 'false';
}

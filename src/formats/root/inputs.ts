import { invalid } from '../../model/errors.js';
import { LIMITS, mebibytes } from '../../model/limits.js';
import { firstFew } from '../../model/lists.js';
import type { ArchiveEntry, Input, ModuleInfo, Spec } from '../../model/spec.js';
import { conform } from '../files/conform.js';
import { parseConstraint } from '../files/constraint.js';
import { Computed } from '../files/hcl-values.js';
import { jsonTree } from '../files/json.js';
import { inputTree } from '../files/values.js';
import { nearest } from './nearest.js';
import { readOwnValues } from './own-values.js';
import { type RootVariable, textsOf } from './variables.js';

/**
 * Checks a spec's inputs against what the module declares. An unset input is left out, so its default holds.
 * A `standalone` root is run without the spec's environment.
 */
export async function resolveInputs(
  spec: Spec,
  info: ModuleInfo,
  ownFiles: ArchiveEntry[],
  env: Record<string, string>,
  standalone: boolean,
): Promise<{ variables: RootVariable[]; secrets: string[] }> {
  const inputs = new Map(Object.entries(spec.inputs));
  checkSize(inputs);
  checkNames(inputs, info);
  const isRoot = spec.layout === 'root';
  const own = isRoot ? await readOwnValues(ownFiles) : [];
  const variables: RootVariable[] = [];
  const secrets: string[][] = [];
  const missing: string[] = [];

  for (const [name, declared] of Object.entries(info.variables).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const inFiles = own.filter((value) => value.name === name);
    const fromEnv = spec.env[`TF_VAR_${name}`];
    const inherited = env[`TF_VAR_${name}`];
    // The engine gives TF_VAR_* only to the root, so a wrapped module has it passed on.
    const passedOn = fromEnv !== undefined && inFiles.length === 0 ? { value: { text: fromEnv } } : undefined;
    const input: Input | undefined = inputs.get(name) ?? passedOn;
    const sensitive = declared.sensitive || input?.secret === true;
    const values = inFiles.map(({ value }) => value ?? null);

    if (input) {
      if (input.unknownAt && isRoot) throw invalid(`A root module cannot be given ${name} before it is known.`);
      const value = await inputTree(input.value, declared.type, name);
      // A value that is passed on counts too: it is typed, so the engine finds it unlike the environment's text.
      const overrides = inFiles.length > 0 || (fromEnv ?? inherited) !== undefined;
      if (inputs.has(name) || !isRoot || standalone) {
        variables.push({
          name,
          value,
          sensitive,
          ephemeral: declared.ephemeral,
          overrides,
          unknownAt: input.unknownAt,
        });
      }
      values.push(value instanceof Computed ? value.texts : value);
    } else if (inFiles.length > 0) {
      conform(values.at(-1) ?? null, await parseConstraint(declared.type), name);
    } else if (isRoot && inherited !== undefined) {
      values.push(inherited);
    } else if (declared.required) {
      missing.push(name);
    }
    if (declared.sensitive && declared.default !== undefined) values.push(jsonTree(declared.default));
    if (sensitive || declared.ephemeral) secrets.push(textsOf(values));
  }

  if (missing.length > 0) {
    const hint = !isRoot && ownFiles[0] ? ` The module's own ${ownFiles[0].path} is read only with --root.` : '';
    throw invalid(
      `The module needs a value for ${missing.length > 1 ? 'the variables' : 'the variable'} ${missing.join(', ')}. ` +
        `Give it with --var ${missing[0]}=VALUE, --var-file or --secret.${hint}`,
    );
  }
  return { variables, secrets: secrets.flat() };
}

function checkSize(inputs: Map<string, Input>): void {
  const texts = [...inputs.values()].flatMap(({ value }) => Object.values(value));
  if (texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0) <= LIMITS.inputBytes) return;
  throw invalid(
    `The inputs together pass the limit of ${mebibytes(LIMITS.inputBytes)}. Have the module read large data from a file.`,
  );
}

function checkNames(inputs: Map<string, Input>, info: ModuleInfo): void {
  const known = Object.keys(info.variables);
  const problems = [...inputs.keys()]
    .filter((name) => !Object.hasOwn(info.variables, name))
    .map((name) => {
      const meant = nearest(name, known, Math.max(2, Math.floor(name.length / 3)));
      return `The module has no variable ${JSON.stringify(name)}.${meant ? ` Did you mean "${meant}"?` : ''}`;
    });
  if (problems.length === 0) return;
  const listed = firstFew(known, 20);
  throw invalid(
    `${problems.slice(0, 10).join(' ')} Correct or remove the input. The module declares ${listed || 'none'}.`,
  );
}

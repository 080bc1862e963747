import type { Warning } from '../../model/changes.js';
import { invalid } from '../../model/errors.js';
import { LIMITS, mebibytes } from '../../model/limits.js';
import { firstFew, groupBy } from '../../model/lists.js';
import { isTelling } from '../../model/secrets.js';
import type { ArchiveEntry, Input, ModuleInfo, Spec } from '../../model/spec.js';
import { conform } from '../files/conform.js';
import { parseConstraint } from '../files/constraint.js';
import { Computed } from '../files/hcl-values.js';
import { jsonTree } from '../files/json.js';
import { inputTree } from '../files/values.js';
import { nearest } from './nearest.js';
import { readOwnValues, unreadOwnValues } from './own-values.js';
import { type RootVariable, textsOf } from './variables.js';

export interface ResolvedInputs {
  variables: RootVariable[];
  secrets: string[];
  /** The strings in each variable's value, which is its default unless it is `given`. */
  texts: Map<string, { strings: string[]; given: boolean }>;
  warnings: Warning[];
}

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
): Promise<ResolvedInputs> {
  const inputs = new Map(Object.entries(spec.inputs));
  checkSize(inputs);
  checkNames(inputs, info);
  const isRoot = spec.layout === 'root';
  const own = isRoot ? await readOwnValues(ownFiles) : [];
  const variables: RootVariable[] = [];
  const secrets: string[][] = [];
  const missing: string[] = [];
  const texts: ResolvedInputs['texts'] = new Map();
  const warnings = undeclaredIn(inputs, info);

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
          constant: declared.constant,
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
    const given = values.length > 0;
    const strings = textsOf(given ? (values.at(-1) ?? null) : jsonTree(declared.default ?? 'null'));
    texts.set(name, { strings, given });
    const [only = '', ...more] = strings;
    if (sensitive && given && only !== '' && more.length === 0 && !isTelling(only)) warnings.push(unmaskable(name));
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
  if (!isRoot) {
    const defaulted = Object.entries(info.variables).filter(([name]) => !texts.get(name)?.given);
    warnings.push(...(await unreadOwnValues(ownFiles, new Map(defaulted))));
  }
  return { variables, secrets: secrets.flat(), texts, warnings };
}

const unmaskable = (name: string): Warning => ({
  summary: `The secret ${name} is too short or too common to be masked in text`,
  detail:
    "It is hidden where the engine marks it, but shows if a script or a provider's message repeats it. " +
    'Use four characters or more.',
});

/** Modules share variable files, so what only one of those sets is passed over, as the engine does. */
function undeclaredIn(inputs: Map<string, Input>, { variables }: ModuleInfo): Warning[] {
  const spare = [...inputs].flatMap(([name, { file }]) =>
    file && !Object.hasOwn(variables, name) ? { name, file } : [],
  );
  return groupBy(spare, ({ file }) => file).map((all) => {
    const names = all.map(({ name }) => name + suggestionFor(name, variables, (meant) => ` (did you mean ${meant}?)`));
    return {
      summary: 'Value for undeclared variable',
      detail: `The module does not declare ${firstFew(names, 20)}, so ${all.length > 1 ? 'these are' : 'it is'} not used.`,
      where: all[0].file,
    };
  });
}

function suggestionFor(name: string, variables: ModuleInfo['variables'], say: (meant: string) => string): string {
  const meant = nearest(name, Object.keys(variables), Math.max(2, Math.floor(name.length / 3)));
  return meant ? say(meant) : '';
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
  const problems = [...inputs]
    .filter(([name, { file }]) => !file && !Object.hasOwn(info.variables, name))
    .map(([name]) => {
      const hint = suggestionFor(name, info.variables, (meant) => ` Did you mean "${meant}"?`);
      return `The module has no variable ${JSON.stringify(name)}.${hint}`;
    });
  if (problems.length === 0) return;
  const listed = firstFew(known, 20);
  throw invalid(
    `${problems.slice(0, 10).join(' ')} Correct or remove the input. The module declares ${listed || 'none'}.`,
  );
}

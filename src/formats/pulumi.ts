import { invalid } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { quoted } from '../model/names.js';
import type { Input } from '../model/spec.js';
import { textOf } from '../model/text.js';
import { unescapeTemplate } from './files/hcl.js';
import { jsonTree, lineOfError } from './files/json.js';
import { providersFromTree } from './files/providers.js';
import { decodeText, faultIn, lineAt } from './files/text.js';
import { offsetPastDepth, strictJson } from './json-reader.js';
import { parseState, type StateOutput, serializeState } from './state/file.js';
import { isObject, type Json, type JsonObject, member, parseJson, stringifyJson } from './state/json.js';
import { asCallName, stateOrigin } from './state/origin.js';
import { wrapOutputs } from './state/outputs.js';
import { NESTED_TOO_DEEP, plainState } from './state/saved.js';

/** Pulumi's fixed markers: the key of any special value, its value for a secret, and a value not yet known. */
const SIGNATURE = '4dabf18193072939515e22adb298388d';
const SECRET = '1b47061264138c4ac30d75fd1eb44270';
const UNKNOWN = '04da6b54-80e4-46f7-96ec-b56ff0331ba9';
const SECRET_FLAG = 'internal_output_is_secret_';
const NOT_PROVIDERS = ['version', 'pluginDownloadURL', 'executor'];
const EXPORT = 'Make it with `pulumi stack export --show-secrets`.';

/** One module of a stack that uses pulumi-terraform-module. */
export interface PulumiModule {
  /** As Tempeh's wrapped layout would have written it. */
  state: Uint8Array;
  lock: string | undefined;
  call: string | undefined;
  /** Under Pulumi's names for them. */
  inputs: Record<string, Input>;
  providers: Record<string, string>;
  source: string | undefined;
  version: string | undefined;
  notes: string[];
}

export interface PulumiChoice {
  /** A module's name or URN. */
  resource?: string | undefined;
  /** The name to take if there are several and none is chosen. */
  preferred?: string | undefined;
  /** Names the export in errors. */
  file?: string | undefined;
}

interface Found {
  urn: string;
  name: string;
  resource: Json;
  state: Json | undefined;
  lock: Json | undefined;
  inputs: Json | undefined;
}

export async function readPulumiExport(given: Uint8Array | string, choice: PulumiChoice = {}): Promise<PulumiModule> {
  const { file = 'The Pulumi export' } = choice;
  const resources = await resourcesOf(decodeText(Buffer.from(given), file), file);
  const found = choose(resources.flatMap(asModule), choice, file);
  const text = reveal(found.state ?? null);
  if (typeof text !== 'string' || text === '') {
    throw invalid(`${file} holds no state for ${quoted(found.name)}. Run \`pulumi up\`, and export the stack again.`);
  }
  const state = await plainState(text, `${file}, in ${quoted(found.name)}`);
  const origin = stateOrigin(state);
  const config = providerInputs(resources, found.resource);
  const { source, version } = parametersOf(config);
  const providers = providerSettings(config);
  // That provider adds this block by itself, and azurerm refuses to run without it.
  if (origin.providers.includes('hashicorp/azurerm')) providers.azurerm ??= { features: {} };

  const notes = strayNotes(state);
  return {
    state: rewrap(state, member(found.resource, 'outputs')),
    lock: asText(reveal(found.lock ?? null)),
    call: origin.call ?? asCallName(found.name),
    inputs: inputsOf(found.inputs ?? {}, notes),
    providers: providersFromTree(jsonTree(stringifyJson(literal(providers))), `${file}, in the provider's settings`),
    source,
    version: source && /[?&]ref=/.test(source) ? undefined : version,
    notes,
  };
}

async function resourcesOf(source: string, file: string): Promise<Json[]> {
  const text = strictJson(source);
  if (text.trim() === '') throw invalid(`${file} is empty. ${EXPORT}`);
  const deep = offsetPastDepth(text, LIMITS.stateDepth);
  if (deep !== undefined) throw faultIn(file)(lineAt(text, deep), `this ${NESTED_TOO_DEEP}`);
  let document: Json;
  try {
    document = parseJson(text);
  } catch {
    throw faultIn(file)(await lineOfError(text), `this is truncated, or not JSON. ${EXPORT}`);
  }
  if (member(document, 'lineage')) throw invalid(`${file} is a state, not a Pulumi stack export. Use --state.`);
  const deployment = member(document, 'deployment') ?? member(member(document, 'checkpoint'), 'latest');
  if (!isObject(deployment)) throw invalid(`${file} is not a Pulumi stack export. ${EXPORT}`);
  return Array.isArray(deployment.resources) ? deployment.resources : [];
}

/** Up to 0.1.4 a module keeps its state in a child resource, and from 0.1.5 in its own outputs. */
function asModule(resource: Json): Found[] {
  const [type, inputs, outputs] = ['type', 'inputs', 'outputs'].map((key) => member(resource, key));
  const found = (urn: Json | undefined, parts: Pick<Found, 'state' | 'lock' | 'inputs'>): Found[] =>
    typeof urn === 'string' ? [{ urn, name: urn.split('::').slice(3).join('::'), resource, ...parts }] : [];
  if (member(resource, 'delete') === true || typeof type !== 'string') return [];
  if (type.endsWith(':index:ModuleState')) {
    const parts = { state: member(outputs, 'state'), lock: member(outputs, 'lock') };
    return found(member(inputs, '__module'), { ...parts, inputs: member(inputs, 'moduleInputs') });
  }
  const state = member(outputs, '__state');
  if (!type.endsWith(':index:Module') || state === undefined) return [];
  return found(member(resource, 'urn'), { state, lock: member(outputs, '__lock'), inputs });
}

function choose(modules: Found[], { resource, preferred }: PulumiChoice, file: string): Found {
  if (modules.length === 0) throw invalid(`${file} has no module of pulumi-terraform-module. Check the stack.`);
  const wanted = resource ?? (modules.length > 1 ? preferred : modules[0]?.urn);
  const [first, second] = modules.filter(({ urn, name }) => urn === wanted || name === wanted);
  if (first && !second) return first;
  const names = modules.map(({ urn, name }) => (second ? urn : name)).join(', ');
  const problem = resource && !first ? `no module ${quoted(resource)}` : 'several modules';
  throw invalid(`${file} has ${problem}. Choose one with --pulumi-resource: ${names}.`);
}

const isSecret = (value: Json | undefined) => member(value, SIGNATURE) === SECRET;
const asText = (value: Json | undefined) => (typeof value === 'string' && value !== '' ? value : undefined);

function holdsSecret(value: Json): boolean {
  return isSecret(value) || ((isObject(value) || Array.isArray(value)) && Object.values(value).some(holdsSecret));
}

/** A value with its secrets opened, at any depth. */
function reveal(value: Json): Json {
  if (value === UNKNOWN) throw invalid('The Pulumi export holds a value that is not yet known. Run `pulumi up` first.');
  if (Array.isArray(value)) return value.map(reveal);
  if (!isObject(value)) return value;
  if (!(SIGNATURE in value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, reveal(item)]));
  if (!isSecret(value))
    throw invalid('The Pulumi export gives the module an asset or a resource, which no module takes.');
  if (typeof value.plaintext !== 'string') throw invalid(`The secrets in the Pulumi export are encrypted. ${EXPORT}`);
  return reveal(parseNested(value.plaintext));
}

/** The parser's own message would quote the text. */
function parseNested(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    throw invalid(`A value in the Pulumi export is damaged. ${EXPORT}`);
  }
}

/** That provider wrote values into a configuration file, where the engine read them as templates. */
function literal(value: Json, onTemplate?: () => void): Json {
  const read = (text: string) => {
    if (/(?<!\$)\$\{|(?<!%)%\{/.test(text)) onTemplate?.();
    return unescapeTemplate(text);
  };
  if (typeof value === 'string') return read(value);
  if (Array.isArray(value)) return value.map((item) => literal(item, onTemplate));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [read(key), literal(item, onTemplate)]));
}

/** One secret anywhere in an input makes all of it secret. */
function inputsOf(given: Json, notes: string[]): Record<string, Input> {
  const all = isSecret(given) ? reveal(given) : given;
  const entries = Object.entries(isObject(all) ? all : {}).filter(([name]) => !name.startsWith('__'));
  return Object.fromEntries(
    entries.map(([name, value]): [string, Input] => {
      const note = `The input ${name} holds \${ or %{, which Pulumi had the engine evaluate. Here it is plain text.`;
      const json = stringifyJson(literal(reveal(value), () => void (notes.includes(note) || notes.push(note))));
      return [name, { value: { json }, ...((isSecret(given) || holdsSecret(value)) && { secret: true }) }];
    }),
  );
}

/** A resource names its provider as `URN::ID`. */
function providerInputs(resources: Json[], resource: Json): JsonObject {
  const reference = member(resource, 'provider');
  const provider = resources.find((each) => `${member(each, 'urn')}::${member(each, 'id')}` === reference);
  const inputs = reveal(member(provider, 'inputs') ?? {});
  return isObject(inputs) ? inputs : {};
}

function parametersOf(config: JsonObject): Pick<PulumiModule, 'source' | 'version'> {
  const encoded = asText(member(config.__internal, 'parameterization'));
  const parameters = encoded ? parseNested(textOf(Buffer.from(encoded, 'base64'))) : {};
  return { source: asText(member(parameters, 'module')), version: asText(member(parameters, 'version')) };
}

/** Most of Pulumi's languages send each provider's settings as JSON text, and none allows a hyphen in its name. */
function providerSettings(config: JsonObject): JsonObject {
  const entries = Object.entries(config)
    .filter(([name]) => !name.startsWith('__') && !NOT_PROVIDERS.includes(name))
    .map(([name, value]) => [
      name.replaceAll('_', '-'),
      typeof value === 'string' ? reveal(parseNested(value)) : value,
    ]);
  return Object.fromEntries(entries.filter(([, settings]) => Object.keys(settings ?? {}).length > 0));
}

/** That provider's helpers at the root are `terraform_data`. Anything else there may be a real object. */
function strayNotes(state: Uint8Array): string[] {
  return (parseState(state).resources ?? [])
    .filter(({ module, mode, type }) => !module && mode === 'managed' && type !== 'terraform_data')
    .map(
      ({ type, name }) => `Warning: ${quoted(`${type}.${name}`)} is outside the module, so Tempeh does not manage it.`,
    );
}

/**
 * Drops that provider's own helper resources, which are at the root, and gathers the outputs as Tempeh's root does.
 * It marks no output sensitive, and tells the truth in a second output. Where that is missing, assume a secret.
 */
function rewrap(bytes: Uint8Array, shown: Json | undefined): Uint8Array {
  const state = parseState(bytes);
  const all = state.outputs ?? {};
  const outputs = Object.entries(all)
    .filter(([name]) => !name.startsWith(SECRET_FLAG))
    .map(([name, output]): [string, StateOutput] => {
      const marked = all[SECRET_FLAG + name]?.value !== false || holdsSecret(member(shown, name) ?? null);
      return [name, { ...output, sensitive: output.sensitive === true || marked }];
    });
  const resources = (state.resources ?? [])
    .filter(({ module }) => module)
    .map((resource) => ({
      ...resource,
      instances: resource.instances?.map((instance) => ({
        ...instance,
        dependencies: instance.dependencies?.filter((address) => address.startsWith('module.')),
      })),
    }));
  return serializeState({ ...state, resources, outputs: wrapOutputs(outputs) });
}

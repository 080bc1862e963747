import { formatKey } from '../../model/address.js';
import { invalid, TempehError } from '../../model/errors.js';
import { LIMITS, mebibytes } from '../../model/limits.js';
import { textOf } from '../../model/text.js';
import { isObject, type Json, type JsonObject, oncePerBuffer, parseJson, stringifyJson } from './json.js';

const FORMAT = 4;
const OPEN_BRACE = 0x7b;
const PULL = 'Get the state with `tofu state pull` or `terraform state pull`.';

/** A state in format 4, reduced to the fields that Tempeh reads. The others are present, and are written back. */
export interface StateFile {
  terraform_version?: string;
  serial: number;
  lineage: string;
  outputs?: Record<string, StateOutput> | null;
  resources?: StateResource[] | null;
  check_results?: Json;
}

export interface StateOutput {
  value?: Json;
  type?: Json;
  sensitive?: boolean;
}

export interface StateResource {
  module?: string;
  mode: 'managed' | 'data';
  type: string;
  name: string;
  provider?: string;
  instances?: StateInstance[] | null;
}

export interface StateInstance {
  index_key?: string | number | null;
  status?: string;
  deposed?: string;
  /** OpenTofu names the provider here when it has `for_each`. */
  provider?: string;
  schema_version?: number;
  attributes?: JsonObject;
  attributes_flat?: JsonObject;
  sensitive_attributes?: Json;
  dependencies?: string[];
}

/** One current or deposed object, under the engine's address. */
export interface StateObject {
  address: string;
  resource: StateResource;
  instance: StateInstance;
}

/** An apply may pass the limit before it can be stopped, and what it made must still be kept, and destroyed. */
export const READABLE_BYTES = 2 * LIMITS.stateBytes;

export class TruncatedState extends TempehError {
  constructor() {
    super(
      'invalid-input',
      `The state is truncated or damaged: it starts as JSON but is not complete, valid JSON. ${PULL}`,
    );
  }
}

export function tooLarge(bytes: number): string {
  return `The state is too large: ${mebibytes(bytes)}, and the limit is ${mebibytes(LIMITS.stateBytes)}. Split the module into several instances.`;
}

/** Parses and checks a state. A refusal quotes none of it, since any part may be secret. */
export const parseState = oncePerBuffer((bytes): StateFile => {
  const limit = bytes[0] === OPEN_BRACE ? READABLE_BYTES : LIMITS.stateBytes;
  if (bytes.length > limit) throw invalid(tooLarge(bytes.length));
  const document = readDocument(textOf(bytes));
  checkKind(document);
  checkShape(document);
  return document as unknown as StateFile;
});

export function serializeState(state: StateFile): Uint8Array {
  return Buffer.from(`${stringifyJson(state)}\n`);
}

export function objectsOf(state: StateFile): StateObject[] {
  return (state.resources ?? []).flatMap((resource) =>
    (resource.instances ?? []).map((instance) => ({ address: addressOf(resource, instance), resource, instance })),
  );
}

export function addressOf({ module, mode, type, name }: StateResource, { index_key: key }: StateInstance): string {
  const block = `${module ? `${module}.` : ''}${mode === 'data' ? 'data.' : ''}${type}.${name}`;
  return key === undefined || key === null ? block : block + formatKey(key);
}

export function idOf(instance: StateInstance): string | undefined {
  const id = (instance.attributes ?? instance.attributes_flat)?.id;
  if (id === undefined || id === null) return undefined;
  return typeof id === 'string' ? id : stringifyJson(id);
}

/** Such as `hashicorp/aws` or `hashicorp/aws.eu`. The two public registries are left out, as the engines do. */
export function providerOf({ resource, instance }: StateObject): string {
  const config = instance.provider ?? resource.provider ?? '';
  const [, source = config, alias = ''] = /provider\["([^"]+)"\](.*)$/.exec(config) ?? [];
  return source.replace(/^registry\.(?:terraform\.io|opentofu\.org)\//, '') + alias;
}

function readDocument(text: string): JsonObject {
  const trimmed = text.trim();
  if (trimmed === '') throw invalid(`The state is empty. ${PULL}`);
  let document: Json;
  try {
    document = parseJson(text);
  } catch {
    if (text.startsWith('PK')) throw invalid(`This is a saved plan or another zip archive, not a state. ${PULL}`);
    if (/^\s*\{/.test(text) && !text.startsWith('\ufeff')) throw new TruncatedState();
    throw invalid(`The state is not JSON in plain UTF-8. ${PULL}`);
  }
  if (!isObject(document)) throw invalid(`This is JSON, but not a state. ${PULL}`);
  return document;
}

function checkKind(document: JsonObject): void {
  const { version } = document;
  if ('encrypted_data' in document || 'encryption_version' in document) {
    throw invalid(
      'The state is encrypted by OpenTofu. Run `tofu state pull` where its key is configured, and use what that prints.',
    );
  }
  if ('format_version' in document) throw invalid(`This is the output of \`show -json\`, not a state. ${PULL}`);
  if ('deployment' in document) throw invalid('This is a Pulumi stack export, not a state. Use `adopt --pulumi`.');
  if ('backend' in document && !('resources' in document)) {
    throw invalid(`This is the record of a backend's settings from .terraform, not a state. ${PULL}`);
  }
  if (typeof version !== 'number' && 'lineage' in document) {
    throw invalid(`The state is malformed: its version is not written as a whole number, such as 4. ${PULL}`);
  }
  if (typeof version !== 'number' || !('serial' in document || 'lineage' in document)) {
    throw invalid(`This is JSON, but not a state. ${PULL}`);
  }
  if (version > FORMAT) {
    throw invalid(`The state's format (${version}) is newer than Tempeh reads (${FORMAT}). Upgrade Tempeh.`);
  }
  if (version < FORMAT) {
    throw invalid(
      `The state's format (${version}) is older than Tempeh reads (${FORMAT}). Apply it once with Terraform 0.13 or later, then pull it again.`,
    );
  }
}

function checkShape({ lineage, serial, outputs, resources }: JsonObject): void {
  const malformed = (fault: string) => invalid(`The state is malformed: ${fault}. ${PULL}`);
  if (typeof lineage !== 'string' || lineage === '' || lineage.length > 256) throw malformed('it has no valid lineage');
  if (!Number.isSafeInteger(serial) || (serial as number) < 0) throw malformed('it has no valid serial');
  if (outputs != null && !(isObject(outputs) && Object.values(outputs).every(isObject))) {
    throw malformed('its outputs are not as an engine writes them');
  }
  if (!isListOf(resources, isResource)) throw malformed('its resources are not as an engine writes them');
}

function isResource(value: Json): boolean {
  return (
    isObject(value) &&
    (value.mode === 'managed' || value.mode === 'data') &&
    isString(value.type) &&
    isString(value.name) &&
    isString(value.module ?? '') &&
    isString(value.provider ?? '') &&
    isListOf(value.instances, isInstance)
  );
}

function isInstance(value: Json): boolean {
  return (
    isObject(value) &&
    (isString(value.index_key ?? '') || typeof value.index_key === 'number') &&
    isString(value.deposed ?? '') &&
    isString(value.provider ?? '') &&
    isObject(value.attributes ?? value.attributes_flat ?? {}) &&
    isListOf(value.dependencies, isString)
  );
}

function isString(value: Json | undefined): boolean {
  return typeof value === 'string';
}

function isListOf(value: Json | undefined, accepts: (item: Json) => boolean): boolean {
  return value == null || (Array.isArray(value) && value.every(accepts));
}

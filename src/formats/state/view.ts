import { LosslessNumber } from 'lossless-json';
import { compareAddresses } from '../../model/address.js';
import { MASKED } from '../../model/changes.js';
import { groupBy } from '../../model/lists.js';
import { printable } from '../../model/printable.js';
import { exactNumber } from '../exact-json.js';
import { attributesOf, type Marked } from './attributes.js';
import { objectsOf, parseState, providerOf, type StateObject } from './file.js';
import { isObject, type Json, type JsonObject, stringifyJson } from './json.js';
import { Hidden, Mask, type Shown, toJson, type View } from './mask.js';
import { userOutputs } from './outputs.js';
import { INDENT, printMembers, withoutNulls } from './print.js';
import { collectSecrets, secretsInState } from './secrets.js';

export interface ResourceView {
  address: string;
  mode: 'managed' | 'data';
  type: string;
  /** Null where the type has no id, or only deposed objects are left. */
  id: string | null;
  provider: string;
  tainted: boolean;
  /** The keys of its deposed objects. */
  deposed: string[];
  /** The resource blocks that it depends on, directly or not. */
  dependencies: string[];
  /** Of the current object. An integer past 2^53 is a bigint. */
  attributes: Record<string, unknown>;
  deposedObjects: { key: string; id: string | null; attributes: Record<string, unknown> }[];
}

/** A state as people and programs read it. It holds no secret, and no provider's private data. */
export interface StateView {
  resources: ResourceView[];
  outputs: Record<string, { value: unknown; sensitive: boolean }>;
}

/** `sensitive` names more attributes to hide, by type (`data.TYPE` for data sources): old engines marked fewer. */
export type StateViewOptions = View & { sensitive?: Record<string, string[]> };

/** The sensitive values of a state: those that it marks, and those of the attributes that `sensitive` names. */
export function allSecretsInState(bytes: Uint8Array, sensitive: StateViewOptions['sensitive'] = {}): string[] {
  return secretsAmong(bytes, Object.keys(sensitive).length > 0 ? markedObjects(bytes, sensitive) : []);
}

function markedObjects(bytes: Uint8Array, sensitive: StateViewOptions['sensitive'] = {}): (StateObject & Marked)[] {
  const byType = new Map(Object.entries(sensitive));
  return objectsOf(parseState(bytes)).map((object) => {
    const { mode, type } = object.resource;
    return { ...object, ...attributesOf(object.instance, byType.get(mode === 'data' ? `data.${type}` : type)) };
  });
}

function secretsAmong(bytes: Uint8Array, objects: Marked[]): string[] {
  const found = new Set(secretsInState(bytes));
  for (const { value, marks } of objects) collectSecrets(value, marks, found);
  return [...found];
}

/** Adds the state's own sensitive values to `view.secrets`, so that their unmarked copies are masked too. */
export function viewState(bytes: Uint8Array, view: StateViewOptions): StateView {
  const objects = markedObjects(bytes, view.sensitive);
  view.secrets.add(secretsAmong(bytes, objects));

  const mask = new Mask(view);
  const outputs = userOutputs(parseState(bytes), view).map(([name, { value = null, sensitive }]) => {
    const hidden = sensitive === true || mask.findsSecretIn(value);
    return [name, { value: hidden ? MASKED : toValue(value), sensitive: hidden }];
  });
  return {
    resources: groupBy(objects, ({ address }) => address)
      .flatMap((ofInstance) => viewInstance(ofInstance, mask))
      .sort((a, b) => compareAddresses(a.address, b.address)),
    outputs: Object.fromEntries(outputs),
  };
}

export function renderState({ resources, outputs }: StateView): string {
  const sections = resources.map(renderResource);
  if (sections.length === 0) sections.push(['The state holds no resources.']);
  const values = new Map<string, Shown>(Object.entries(outputs).map(([name, { value }]) => [name, fromValue(value)]));
  if (values.size > 0) sections.push(['Outputs:', ...printMembers(values, { mark: '  ' })]);
  return printable(sections.map((lines) => lines.join('\n')).join('\n\n'));
}

function viewInstance(objects: (StateObject & Marked)[], mask: Mask): ResourceView[] {
  const current = objects.find(({ instance }) => !instance.deposed);
  const first = current ?? objects[0];
  if (!first) return [];
  const show = (object: Marked | undefined) => {
    const attributes = toJson(mask.attributes(object?.value, [object?.marks])) as JsonObject;
    const { id = null } = attributes;
    return {
      id: id === null || typeof id === 'string' ? id : stringifyJson(id),
      attributes: toValue(attributes) as ResourceView['attributes'],
    };
  };
  const deposedObjects = objects
    .flatMap((object) => (object.instance.deposed ? [{ key: object.instance.deposed, ...show(object) }] : []))
    .sort((a, b) => compareAddresses(a.key, b.key));
  const { id, attributes } = show(current);
  return [
    {
      address: mask.address(first.address),
      mode: first.resource.mode,
      type: first.resource.type,
      id,
      provider: providerOf(first),
      tainted: current?.instance.status === 'tainted',
      deposed: deposedObjects.map(({ key }) => key),
      dependencies: (first.instance.dependencies ?? []).map((address) => mask.address(address)).sort(),
      attributes,
      deposedObjects,
    },
  ];
}

function renderResource(resource: ResourceView): string[] {
  const print = (attributes: unknown) =>
    printMembers(withoutNulls(fromValue(attributes) as Map<string, Shown>), { mark: '  ' });
  return [
    `${resource.address}${resource.tainted ? ' (tainted)' : ''}`,
    `  # provider: ${resource.provider}`,
    ...(resource.dependencies.length > 0 ? [`  # depends on: ${resource.dependencies.join(', ')}`] : []),
    ...print(resource.attributes),
    ...resource.deposedObjects.flatMap(({ key, attributes }) => [
      `  deposed object ${key}:`,
      ...print(attributes).map((line) => INDENT + line),
    ]),
  ];
}

/** Gives numbers as the library gives them everywhere. */
function toValue(json: Json): unknown {
  if (json instanceof LosslessNumber) return exactNumber(json.value);
  if (isObject(json)) return Object.fromEntries(Object.entries(json).map(([key, item]) => [key, toValue(item)]));
  return Array.isArray(json) ? json.map(toValue) : json;
}

/** The way back, for printing a value that is masked already. */
function fromValue(value: unknown): Shown {
  if (value === MASKED) return new Hidden(null);
  if (typeof value === 'bigint') return new LosslessNumber(String(value));
  if (isObject(value)) return new Map(Object.entries(value).map(([key, item]) => [key, fromValue(item)]));
  return Array.isArray(value) ? value.map(fromValue) : (value as Shown);
}

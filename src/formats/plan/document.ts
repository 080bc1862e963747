import { withoutKeys } from '../../model/address.js';
import type { Action } from '../../model/changes.js';
import { TempehError } from '../../model/errors.js';
import { textOf } from '../../model/text.js';
import type { Marks } from '../state/attributes.js';
import { isObject, type Json, type JsonObject, oncePerBuffer, parseJson } from '../state/json.js';

/** The output of `show -json` for a saved plan, reduced to the fields that Tempeh reads. It holds secrets. */
export interface PlanDocument {
  variables?: Record<string, { value?: Json }>;
  resource_changes?: ResourceChange[];
  resource_drift?: ResourceChange[];
  action_invocations?: ActionInvocation[];
  output_changes?: Record<string, ValueChange>;
  prior_state?: { values?: { root_module?: PriorModule } };
  configuration?: { root_module?: ConfigModule };
  relevant_attributes?: { resource: string; attribute: Path | null }[];
  checks?: { address: { kind: string }; instances?: CheckInstance[] }[];
}

interface CheckInstance {
  address: { to_display: string };
  status: string;
  problems?: { message: string }[];
}

export type Path = (string | number)[];

export interface ValueChange {
  actions: string[];
  before?: Json;
  after?: Json;
  after_unknown?: Marks;
  before_sensitive?: Marks;
  after_sensitive?: Marks;
  replace_paths?: Path[];
  importing?: { id?: string };
}

export interface ResourceChange {
  address: string;
  previous_address?: string;
  module_address?: string;
  mode: string;
  type: string;
  name: string;
  provider_name: string;
  deposed?: string;
  action_reason?: string;
  change: ValueChange;
}

export interface ActionInvocation {
  address: string;
  type: string;
  name: string;
  config_values?: Json;
  config_sensitive?: Marks;
  config_unknown?: Marks;
  lifecycle_action_trigger?: { triggering_resource_address: string; action_trigger_event: string };
}

export interface PriorResource {
  address: string;
  mode: string;
  type: string;
  values?: Json;
  sensitive_values?: Marks;
}

interface PriorModule {
  resources?: PriorResource[];
  child_modules?: PriorModule[];
}

export interface ConfigResource {
  address: string;
  expressions?: JsonObject;
  provisioners?: { expressions?: JsonObject }[];
  count_expression?: Json;
  for_each_expression?: Json;
  depends_on?: string[];
}

interface ConfigModule {
  resources?: ConfigResource[];
  module_calls?: Record<string, { module?: ConfigModule }>;
  variables?: Record<string, { sensitive?: boolean }>;
}

export const parsePlan = oncePerBuffer((showJson): PlanDocument => {
  let document: Json;
  try {
    document = parseJson(textOf(showJson));
  } catch {
    // The parser's own message would quote the plan.
    throw new TempehError('engine', 'The engine printed a plan that is not valid JSON. Plan again.');
  }
  if (!isObject(document) || !/^[01]\./.test(String(document.format_version))) {
    throw new TempehError('engine', 'The engine printed a plan in a format that Tempeh does not know. Upgrade Tempeh.');
  }
  const unknown = unknownEffectOf(document as PlanDocument);
  if (unknown) {
    throw new TempehError(
      'engine',
      `The plan has an effect that Tempeh does not know (${unknown}), so it can be neither shown nor applied. ` +
        'Upgrade Tempeh, or use an engine version that it supports.',
    );
  }
  return document as PlanDocument;
});

/** An engine reports each kind of effect in a list of its own. These are the lists that Tempeh understands. */
const LISTS = ['resource_changes', 'resource_drift', 'action_invocations', 'relevant_attributes', 'checks'];
const REPLACEMENTS = ['delete,create', 'create,delete', 'forget,create', 'create,forget'];
const ACTIONS_BY_MODE = new Map([
  ['managed', ['no-op', 'read', 'create', 'update', 'delete', 'forget', ...REPLACEMENTS]],
  ['data', ['no-op', 'read', 'delete']],
  ['ephemeral', ['no-op', 'read', 'open']],
]);

function unknownEffectOf(plan: PlanDocument): string | undefined {
  const list = Object.entries(plan).find(
    ([key, value]) => Array.isArray(value) && value.length > 0 && !LISTS.includes(key),
  );
  const odd = plan.resource_changes?.find(
    ({ mode, change }) => !ACTIONS_BY_MODE.get(mode)?.includes(change.actions.join()),
  );
  return list?.[0] ?? (odd && `${odd.change.actions.join()} of a ${odd.mode} resource`);
}

/** Undefined where nothing happens to the object. */
export function actionOf({ mode, address, previous_address, change }: ResourceChange): Action | undefined {
  const [first, second] = change.actions;
  if (mode !== 'managed') return first === 'read' ? 'read' : undefined;
  if (second !== undefined) return 'replace';
  if (first === 'create' || first === 'update' || first === 'delete' || first === 'forget') return first;
  if (change.importing) return 'import';
  return previous_address !== undefined && previous_address !== address ? 'move' : undefined;
}

/** The objects of the refreshed state that the plan starts from. */
export function priorResources(plan: PlanDocument): PriorResource[] {
  const within = (module: PriorModule = {}): PriorResource[] =>
    (module.resources ?? []).concat((module.child_modules ?? []).flatMap((child) => within(child)));
  return within(plan.prior_state?.values?.root_module);
}

/** Finds the resource block of an instance. An orphan has none. */
export function blockFinder(plan: PlanDocument): (address: string) => ConfigResource | undefined {
  const blocks = new Map<string, ConfigResource>();
  const visit = (module: ConfigModule | undefined, prefix: string) => {
    for (const resource of module?.resources ?? []) blocks.set(prefix + resource.address, resource);
    for (const [name, call] of Object.entries(module?.module_calls ?? {}))
      visit(call.module, `${prefix}module.${name}.`);
  };
  visit(plan.configuration?.root_module, '');
  return (address) => blocks.get(withoutKeys(address));
}

/** What an expression, or a block of them, refers to. Each reference comes with its prefixes. */
export function referencesIn(expression: Json | undefined): string[] {
  if (Array.isArray(expression)) return expression.flatMap(referencesIn);
  if (!isObject(expression) || 'constant_value' in expression) return [];
  const { references } = expression;
  if (Array.isArray(references) && references.every((item) => typeof item === 'string')) return references;
  return Object.values(expression).flatMap(referencesIn);
}

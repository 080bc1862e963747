import { toUser } from '../../model/address.js';
import {
  type Footprint,
  type Mark,
  NOT_KNOWN,
  type PlannedOutputValue,
  type Value,
} from '../../model/fleet/footprint.js';
import { hasMark, type Marks, marksAt } from '../state/attributes.js';
import { isObject, type Json, member, stringifyJson } from '../state/json.js';
import { Mask, type View } from '../state/mask.js';
import { actionOf, parsePlan, type ResourceChange } from './document.js';
import { plannedOutputs } from './outputs.js';

/** A keyed digest, so that a stored footprint confirms no guess. */
type Digest = (text: string) => string;

export function footprintOf(showJson: Uint8Array, view: View, digestText: Digest): Footprint {
  const plan = parsePlan(showJson);
  const mask = new Mask(view);
  const digests = new Map<string, string>();
  const digest: Digest = (text) => digests.get(text) ?? (digests.set(text, digestText(text)).get(text) as string);

  const digested = (value: Json | undefined, unknown: Marks, top = false): Value => {
    if (unknown === true) return NOT_KNOWN;
    if (Array.isArray(value)) return value.map((item, index) => digested(item, marksAt(unknown, index)));
    if (!isObject(value)) return value === undefined || value === null ? null : digest(stringifyJson(value));
    // A plan leaves unknown members out of the value, and names them only in the marks.
    const keys = [...new Set([...Object.keys(value), ...Object.keys(isObject(unknown) ? unknown : {})])].sort();
    // A null attribute is one that is not set. In a map it is a member like any other.
    const memberOf = (key: string) =>
      digested(member(value, key), marksAt(unknown, key)) ?? (top ? null : digest('null'));
    return Object.fromEntries(keys.map((key) => [top ? key : digest(key), memberOf(key)]));
  };
  const place = (address: string) => ({ key: digest(toUser(address, view)), address: mask.address(address) });

  const changes = (plan.resource_changes ?? []).flatMap((resource): Mark[] => {
    const action = actionOf(resource);
    if (!action || action === 'read') return [];
    const { address, previous_address: previous, deposed, action_reason: reason, change } = resource;
    return [
      {
        ...place(address),
        action,
        ...(action === 'replace' && { order: change.actions.join() }),
        ...(deposed && { deposed: true }),
        ...(reason === 'replace_because_tainted' && { tainted: true }),
        ...(isUncertain(resource) && { uncertain: true }),
        ...(previous && previous !== address && { from: place(previous).key }),
        ...(change.importing && { importing: digest(stringifyJson(change.importing)) }),
        before: digested(change.before, false, true),
        after: digested(change.after, change.after_unknown, true),
      },
    ];
  });
  const invocations = (plan.action_invocations ?? []).map(
    ({ address, config_values: config, config_unknown: unknown }): Mark => ({
      ...place(address),
      action: 'invoke',
      before: null,
      after: digested(config, unknown, true),
    }),
  );
  const outputs = plannedOutputs(plan, view).map(({ name, after, after_unknown }) => [
    name,
    digested(after, after_unknown),
  ]);
  return { marks: [...changes, ...invocations], outputs: Object.fromEntries(outputs) };
}

function isUncertain({ action_reason: reason, change }: ResourceChange): boolean {
  const paths = reason === 'replace_because_cannot_update' ? (change.replace_paths ?? []) : [];
  return paths.length > 0 && paths.every((path) => hasMark(path.reduce<Marks>(marksAt, change.after_unknown)));
}

/** The module's outputs as applying the plan would leave them. */
export function outputsAfter(showJson: Uint8Array, view: View): Record<string, PlannedOutputValue> {
  const mask = new Mask(view);
  return Object.fromEntries(
    plannedOutputs(parsePlan(showJson), view).map(({ name, after = null, after_unknown, after_sensitive }) => [
      name,
      {
        ...(!hasMark(after_unknown) && { json: stringifyJson(after) }),
        sensitive: hasMark(after_sensitive) || mask.findsSecretIn(after),
      },
    ]),
  );
}

import { nearest } from '../formats/root/nearest.js';
import { TempehError } from '../model/errors.js';
import { type Condition, type Field, keyOfValue, meets, parseCondition, parseField } from '../model/list-fields.js';
import { firstFew, groupBy } from '../model/lists.js';
import { warnOfDamaged } from './select.js';
import type { Session } from './session.js';
import { SpecSummaries } from './spec-summary.js';
import { damagedSummary, findInstances } from './status.js';
import type { FieldCount, InstanceSummary, ListFilter, ListOptions } from './types.js';

const MOST_NAMED = 10;

/** `list`, with fields to show or conditions to meet. */
export async function listByFields(session: Session, options: ListOptions): Promise<InstanceSummary[]> {
  const shown = (options.show ?? []).map(parseField);
  const instances = await select(session, options, shown);
  if (shown.length === 0) return instances;
  return instances.map((one) => ({
    ...one,
    fields: Object.fromEntries(shown.map((field) => [field.name, field.read(one)])),
  }));
}

/** The commonest value first. */
export async function countInstances(session: Session, by: string, filter: ListFilter): Promise<FieldCount[]> {
  const field = parseField(by);
  const instances = await select(session, filter, [], field);
  return groupBy(instances, (one) => keyOfValue(field.read(one)))
    .map((group) => ({ value: field.read(group[0]), count: group.length, instances: group.map(({ name }) => name) }))
    .sort((a, b) => b.count - a.count);
}

async function select(session: Session, filter: ListFilter, shown: Field[], counted?: Field) {
  const conditions = (filter.where ?? []).map(parseCondition);
  const deciding = [...conditions.map(({ field }) => field), ...(counted ? [counted] : [])];
  const [bySpec, showsSpec] = [deciding, shown].map((fields) => fields.some(({ inSpec }) => inSpec));
  const { found, damaged } = await findInstances(session, filter);

  const onRecord = conditions.filter(({ field }) => !field.inSpec);
  const asksForStatus =
    filter.status !== undefined || onRecord.some((one) => one.field.name === 'status' && !one.negated);
  const candidates = found.filter(({ record, summary }) => {
    const runs = record.deployment && record.life !== 'destroyed' && record.life !== 'forgotten';
    return (!bySpec || runs || asksForStatus) && onRecord.every((condition) => meets(summary, condition) === true);
  });
  const specs =
    bySpec || showsSpec
      ? await new SpecSummaries(session.store).ofEach(candidates.map(({ record }) => record))
      : undefined;
  let instances = candidates.map(({ summary }): InstanceSummary => {
    const spec = specs?.get(summary.name);
    if (spec === undefined) return summary;
    return spec instanceof TempehError ? { ...summary, spec: null, damage: spec.message } : { ...summary, spec };
  });

  warnOfAbsent(session, [...shown, ...deciding], instances);
  if (bySpec) instances = meeting(session, instances, conditions);
  // Of a damaged record only the status is known.
  if (deciding.some(({ name }) => name !== 'status')) warnOfDamaged(session, damaged);
  else instances.push(...damaged.map(damagedSummary).filter((one) => onRecord.every((each) => meets(one, each))));
  return instances.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Names those of which it cannot be told. */
function meeting({ notice }: Session, instances: InstanceSummary[], conditions: Condition[]): InstanceSummary[] {
  const undecided: { name: string; field: string }[] = [];
  const kept = instances.filter((one) => {
    if (one.damage) notice(`Warning: ${one.name} is left out, because its spec cannot be read. ${one.damage}`);
    const verdicts = conditions.map((condition) => meets(one, condition));
    if (one.damage || verdicts.includes(false)) return false;
    const masked = conditions[verdicts.indexOf('masked')];
    if (masked) undecided.push({ name: one.name, field: masked.field.name });
    return !masked;
  });
  for (const group of groupBy(undecided, ({ field }) => field)) {
    const names = group.map(({ name }) => name);
    notice(`Warning: ${group[0].field} is masked, and so is not compared. Left out: ${firstFew(names, MOST_NAMED)}.`);
  }
  return kept;
}

/** Any name may be an input's, so a mistyped one shows only in that no instance has it. */
function warnOfAbsent({ notice }: Session, fields: Field[], instances: InstanceSummary[]): void {
  const specs = instances.flatMap(({ spec }) => spec ?? []);
  for (const [name, field] of new Map(fields.map((one) => [one.name, one]))) {
    const [, group, key = ''] = /^(inputs|providers)\.(.+)$/.exec(name) ?? [];
    if (!group || specs.length === 0 || instances.some((one) => field.read(one) !== null)) continue;
    const known = specs.flatMap((spec) => Object.keys(group === 'inputs' ? spec.inputs : spec.providers));
    const meant = nearest(key, new Set(known.map((one) => one.replace(/.*\//, ''))), 2);
    notice(`Warning: no instance here has ${name}.${meant && meant !== key ? ` Did you mean ${group}.${meant}?` : ''}`);
  }
}

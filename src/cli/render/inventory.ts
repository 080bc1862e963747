import type { FieldCount, SearchHit, SpecChange, SpecSummary } from '../../index.js';
import { MASKED } from '../../model/changes.js';
import { describeDifference } from '../../model/differences.js';
import { describeEngine, type ShownValue, shortCommit, textOfValue } from '../../model/inventory.js';
import { table } from '../terminal.js';
import { indent, some } from './words.js';

/** An input may be a whole document. `--json` has all of it. */
const LONGEST_VALUE = 100;

const shortened = (text: string) => (text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE - 3)}...` : text);

/** A line break would pass for another row. */
const oneLine = (text: string) => text.replaceAll('\n', '\\n').replaceAll('\t', '\\t');

const renderInput = (value: ShownValue) => shortened(JSON.stringify(value).replaceAll(`"${MASKED}"`, MASKED));

export function renderField(field: string, value: ShownValue): string {
  if (value === null) return '-';
  const text = textOfValue(value);
  return field === 'commit' ? shortCommit(text) : shortened(oneLine(text));
}

export function specRows({ moduleDigest, commit, layout, engine, providers }: SpecSummary): [string, string | null][] {
  const versions = Object.entries(providers).map((provider) => provider.join(' '));
  return [
    ['Module digest', moduleDigest],
    ['Commit', commit && renderField('commit', commit)],
    ['Layout', layout],
    ['Engine', describeEngine(engine)],
    ['Providers', versions.join(', ')],
  ];
}

export function renderInputs({ inputs }: SpecSummary): string {
  const rows = Object.entries(inputs).map(([name, value]) => `${name} = ${renderInput(value)}`);
  return rows.length > 0 ? `Inputs:\n${indent(rows.join('\n'))}` : '';
}

export function describeSpecChange({ kind, name, before, after }: SpecChange): string {
  const show = (value: ShownValue | undefined) =>
    value === undefined ? undefined : kind === 'input' ? renderInput(value) : textOfValue(value);
  const text = describeDifference({ kind, name, before: show(before), after: show(after) });
  return before === undefined && after === undefined ? `${text}: changed` : text;
}

export function renderCounts(field: string, counts: FieldCount[]): string {
  if (counts.length === 0) return 'No instance matches.';
  const rows = counts.map(({ value, count, instances }) => [renderField(field, value), String(count), some(instances)]);
  return table([[field, 'COUNT', 'INSTANCES'], ...rows]);
}

export function renderHits(hits: SearchHit[]): string {
  if (hits.length === 0) return 'No resource matches. Sensitive values are never searched.';
  const rows = hits.map(({ instance, address, id }) => [instance, address, oneLine(id ?? '-')]);
  return table([['INSTANCE', 'ADDRESS', 'ID'], ...rows]);
}

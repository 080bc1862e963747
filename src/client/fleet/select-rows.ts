import { resolve } from 'node:path';
import { type Manifest, type Row, references, refuseCycle } from '../../formats/fleet/manifest.js';
import { folderOf, Misplaced } from '../../formats/fleet/source.js';
import { isLocalSource, moduleName } from '../../formats/module/source.js';
import { nearest } from '../../formats/root/nearest.js';
import { invalid } from '../../model/errors.js';
import { checkLabel, isBlobId, matchesLabels, quoted } from '../../model/names.js';
import type { ManifestOutline, Outline } from '../../service/backend.js';

export interface RowSelector {
  names?: string[] | undefined;
  labels?: Record<string, string> | undefined;
}

/** The rows that have one of the names and all of the labels. A label counts whether the row or a person set it. */
export function selectRows(
  rows: Row[],
  { names = [], labels = {} }: RowSelector,
  outlines: Map<string, Outline>,
): Row[] {
  const listed = new Set(rows.map(({ name }) => name));
  for (const name of names.filter((one) => !listed.has(one))) {
    const meant = nearest(name, [...listed], 2);
    throw invalid(`The manifest has no instance ${quoted(name)}.${meant ? ` Did you mean "${meant}"?` : ''}`);
  }
  for (const [key, value] of Object.entries(labels)) checkLabel(key, value);
  const wanted = new Set(names);
  const selected = rows.filter(
    (row) =>
      (wanted.size === 0 || wanted.has(row.name)) && matchesLabels(labelsOf(row, outlines.get(row.name)), labels),
  );
  if (selected.length === 0 && Object.keys(labels).length > 0)
    throw invalid(`No instance of the manifest has those labels${names.length > 0 ? ' and one of those names' : ''}.`);
  return selected;
}

function labelsOf(row: Row, stored: Outline | undefined): Record<string, string> {
  const { labels = {}, manifest } = stored?.settings ?? {};
  const byHand = Object.entries(labels).filter(([key]) => !manifest?.labels.includes(key));
  return Object.fromEntries([...byHand, ...[...(row.labels ?? [])].map(([key, { value }]) => [key, value])]);
}

/** Names are store-wide, so a manifest copied for another environment would change or destroy the first one's. */
export function refuseOthersRows(own: string | undefined, rows: Row[], outlines: Map<string, Outline>): void {
  for (const { name, module, place, placeOf } of rows) {
    const stored = outlines.get(name);
    if (stored?.life !== 'live') continue;
    const owner = stored.settings.manifest?.id;
    const refuse = (whose: string) =>
      new Misplaced(
        place,
        `${name} ${whose}. Give this instance another name, or move it here with \`tempeh up --take-over\`.`,
      );
    // A manifest with no name goes by a digest.
    if (owner !== undefined && owner !== own && !isBlobId(owner))
      throw refuse(`belongs to the manifest named ${owner}`);
    if (owner !== undefined || !stored.module) continue;
    const listed = isLocalSource(module) ? resolve(folderOf(placeOf('module')), module.replaceAll('\\', '/')) : module;
    if (moduleName(stored.module) !== moduleName(listed))
      throw refuse(`was made outside any manifest, from another module (${stored.module})`);
  }
}

/** A row may depend on an instance outside its manifest, if the store has it and no cycle comes of that. */
export function refuseUnknownUpstream({ rows }: Manifest, { upstream, orphans }: ManifestOutline): void {
  const listed = new Set(rows.map(({ name }) => name));
  const outside = new Set(upstream.map(({ name }) => name));
  for (const { value, place } of rows.flatMap(references)) {
    if (listed.has(value) || (outside.has(value) && !orphans.includes(value))) continue;
    const meant = nearest(value, [...listed], 2);
    const remedy = `${meant ? `Did you mean "${meant}"?` : 'Add it, or correct the name.'} If it is of another manifest, apply that first.`;
    throw new Misplaced(place, `the manifest has no instance ${quoted(value)}. ${remedy}`);
  }
  if (upstream.length > 0) refuseCycle(rows, upstream);
}

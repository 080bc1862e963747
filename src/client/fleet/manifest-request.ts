import { resolve } from 'node:path';
import { type Manifest, withManifest } from '../../formats/fleet/manifest.js';
import { invalid } from '../../model/errors.js';
import { narrow } from '../../model/fleet/order.js';
import { paceOf } from '../../model/fleet/pace.js';
import type { RunRequest } from '../../service/backend.js';
import type { Connection } from '../connection.js';
import { RowReader } from './row-reader.js';
import { refuseOthersRows, refuseUnknownUpstream, selectRows } from './select-rows.js';
import type { UpOptions } from './types.js';

/** Reads a manifest and all that its selected rows name. Whatever is wrong with it is refused here, before anything runs. */
export function manifestRequest(connection: Connection, kind: 'up' | 'down', options: UpOptions): Promise<RunRequest> {
  const { file = 'tempeh.yaml', takeOver = false, changed, upgrade, reviewed } = options;
  if (options.names?.length === 0) throw invalid('In up(), names is empty. Leave it out to take every instance.');
  return withManifest(file, async (manifest) => {
    const { name, rows } = manifest;
    const { id, orphans, outlines } = await outlineOf(connection, manifest, file, takeOver);
    const selected = selectRows(rows, options, outlines);
    if (!takeOver) refuseOthersRows(name, selected, outlines);

    const reader = new RowReader(connection, outlines);
    const request = { kind, orphans, files: reader.copies.files, manifest: id };
    if (kind === 'down') return { ...request, steps: await reader.downSteps(selected), waves: [] };
    const pace = paceOf(options, manifest.pace);
    const read = await reader.upSteps(selected, id, { upgrade, mayLackSecrets: changed || reviewed !== undefined });
    const taken = new Set(selected);
    const needs = new Map(narrow(rows, (row) => taken.has(row)).map((row) => [row.name, row.needs]));
    const steps = read.map((step) => ({ ...step, needs: needs.get(step.name) ?? [] }));
    return { ...request, ...pace, steps, changed, reviewed, passedOver: rows.length - selected.length };
  });
}

/** What the store knows of a manifest, with its instances by name. */
export async function outlineOf({ backend }: Connection, manifest: Manifest, file: string, takeOver: boolean) {
  const { name, rows } = manifest;
  const listed = new Set(rows.map((row) => row.name));
  const outline = await backend.outlineManifest({
    name,
    origin: resolve(file),
    instances: [...listed],
    upstream: [...new Set(rows.flatMap(({ needs }) => needs.filter((need) => !listed.has(need))))],
    takeOver,
  });
  refuseUnknownUpstream(manifest, outline);
  return { ...outline, outlines: new Map(outline.instances.map((instance) => [instance.name, instance])) };
}

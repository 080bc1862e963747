import { groupBy } from '../../model/lists.js';
import { matchesLabels } from '../../model/names.js';
import type { Status } from '../../model/status.js';
import type { Bounds } from '../session.js';
import type { Census, Counted } from './census.js';
import type { FleetView, ModuleVersion, Range } from './types.js';
import { few, matcher, tallyBy, windowOf } from './window.js';

const MOST_VERSIONS = 30;
const MOST_LABELS = 100;

export interface FleetQuery extends Range {
  text?: string | undefined;
  status?: Status | undefined;
  label?: Record<string, string> | undefined;
  /** A module's digest. */
  version?: string | undefined;
}

export async function viewFleet(census: Census, scope: Bounds['visible'], query: FleetQuery): Promise<FleetView> {
  const count = await census.read(scope);
  const { text, status, label = {}, version } = query;
  const matches = matcher(text);
  const found = count.instances.filter(
    ({ row }) =>
      matchesLabels(row.labels, label) && (!text || matches(row.name, row.version?.module, ...pairsOf(row.labels))),
  );
  const hasStatus = ({ row }: Counted) => !status || row.status === status;
  const hasVersion = ({ row }: Counted) => !version || row.version?.digest === version;
  const statusesOf = (some: Counted[]) => tallyBy(some, ({ row }) => row.status);

  const versions = groupBy(
    found.filter((one) => one.row.version && hasStatus(one)),
    ({ row }) => row.version?.digest ?? '',
  ).map((alike) => ({ ...(alike[0].row.version as ModuleVersion), count: alike.length, statuses: statusesOf(alike) }));
  const shown = windowOf(found.filter(hasStatus).filter(hasVersion), query);
  return {
    ...shown,
    items: (await census.renew(count, shown.items, scope)).map(({ row }) => row),
    asOf: count.asOf,
    fleet: count.instances.length,
    statuses: statusesOf(found.filter(hasVersion)),
    versions: few(
      versions.sort((a, b) => b.count - a.count),
      MOST_VERSIONS,
    ),
    labels: commonestLabels(found),
  };
}

const pairsOf = (labels: Record<string, string>) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

function commonestLabels(instances: Counted[]): string[] {
  const counts = new Map<string, number>();
  for (const { row } of instances)
    for (const pair of pairsOf(row.labels)) counts.set(pair, (counts.get(pair) ?? 0) + 1);
  return [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_LABELS)
    .map(([pair]) => pair)
    .sort();
}

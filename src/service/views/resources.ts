import { formatJson } from '../../formats/exact-json.js';
import { graphOf } from '../../formats/state/graph.js';
import { type StateView, viewState } from '../../formats/state/view.js';
import { invalid } from '../../model/errors.js';
import type { Store } from '../../store/store.js';
import { findVersion, openVersion } from '../reading.js';
import { requireRecord } from '../select.js';
import type { GraphView, Range, ResourceDetail, ResourceRow, Window } from './types.js';
import { matcher, windowOf } from './window.js';

/** More cannot be read in one picture. */
const MOST_NODES = 60;

/** Masked, as by `state show`. */
export async function readStateView(store: Store, name: string, version: number | undefined): Promise<StateView> {
  const record = await requireRecord(store, name);
  if (!record.head) return { resources: [], outputs: {} };
  const { state, view } = await openVersion(store, await findVersion(store, record, version), record);
  return viewState(state, view);
}

export function viewResources(
  { resources }: StateView,
  query: Range & { text?: string | undefined; managed?: boolean | undefined },
): Window<ResourceRow> {
  const matches = matcher(query.text);
  const rows = resources.map(({ address, type, id, mode, tainted, deposed }, index): ResourceRow => {
    return { index, address, type, id, data: mode === 'data', tainted, deposed: deposed.length };
  });
  return windowOf(
    rows.filter(({ address, id, data }) => !(query.managed && data) && matches(address, id)),
    query,
  );
}

export function viewResource({ resources }: StateView, index: number): ResourceDetail {
  const found = resources[index];
  if (!found) throw invalid(`That state has ${resources.length} resources, so none has the index ${index}.`);
  const attributes = Object.entries(found.attributes).filter(([, value]) => value !== null);
  return {
    provider: found.provider,
    dependencies: found.dependencies,
    attributes: attributes.map(([name, value]) => [name, formatJson(value)]),
  };
}

/** Of a large graph, the blocks that are nearest to `around`. */
export function viewGraph(state: StateView, around: string | undefined): GraphView {
  const nodes = graphOf(state);
  const neighbours = nodes.map(({ needs }) => [...needs]);
  for (const [index, { needs }] of nodes.entries()) for (const need of needs) neighbours[need]?.push(index);

  const kept = new Set<number>();
  const centre = nodes.findIndex(({ address }) => address === around);
  for (const start of centre >= 0 && nodes.length > MOST_NODES ? [centre] : nodes.keys()) {
    if (kept.has(start)) continue;
    // A set's loop also visits what is added on the way.
    const reached = new Set([start]);
    for (const index of reached) {
      if (kept.size === MOST_NODES) break;
      kept.add(index);
      for (const next of neighbours[index] ?? []) reached.add(next);
    }
  }
  const addressesOf = (some: number[]) => some.flatMap((one) => (kept.has(one) ? (nodes[one]?.address ?? []) : []));
  return {
    total: nodes.length,
    nodes: nodes.flatMap((node, index) => (kept.has(index) ? { ...node, needs: addressesOf(node.needs) } : [])),
  };
}

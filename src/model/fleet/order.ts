import { invalid } from '../errors.js';

/** Many nodes that need many others by way of one come to their product. */
const MOST_NEEDS = 4_000_000;

interface Node {
  name: string;
  needs: string[];
}

/**
 * Puts each node after all that it needs, and otherwise keeps their order. Needs that name no node are dropped, and
 * so is each that closes a cycle: `cycle` is the first such, from a node round to itself.
 */
export function inOrder<T extends Node>(nodes: T[]): { ordered: T[]; cycle: string[] | undefined } {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const entered = new Set<string>();
  const placed = new Map<string, T>();
  let cycle: string[] | undefined;
  for (const root of nodes) {
    if (entered.has(root.name)) continue;
    entered.add(root.name);
    // Not recursive, since a chain may be as long as the fleet.
    const path = [{ node: root, next: 0 }];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { node } = top;
      if (top.next === node.needs.length) {
        placed.set(node.name, { ...node, needs: node.needs.filter((name) => placed.has(name)) });
        path.pop();
        continue;
      }
      const need = byName.get(node.needs[top.next++] as string);
      if (!need || placed.has(need.name)) continue;
      if (entered.has(need.name)) {
        const names = path.map((step) => step.node.name);
        cycle ??= [...names.slice(names.indexOf(need.name)), need.name];
      } else {
        entered.add(need.name);
        path.push({ node: need, next: 0 });
      }
    }
  }
  return { ordered: [...placed.values()], cycle };
}

/** For each name, the nodes that need it. */
export function dependantsOf<T extends Node>(nodes: T[]): Map<string, T[]> {
  const dependants = new Map<string, T[]>(nodes.map(({ name }) => [name, []]));
  for (const node of nodes) for (const need of node.needs) dependants.get(need)?.push(node);
  return dependants;
}

/** The nodes that are `kept`, each needing those that it needed by way of the others too. `nodes` must be in order. */
export function narrow<T extends Node>(nodes: T[], kept: (node: T) => boolean): T[] {
  const standIns = new Map<string, string[]>();
  let total = 0;
  return nodes.flatMap((node) => {
    for (const need of node.needs) total += standIns.get(need)?.length ?? 0;
    if (total > MOST_NEEDS)
      throw invalid(`The run has over ${MOST_NEEDS.toLocaleString('en')} dependencies. Split it into smaller ones.`);
    const needs = [...new Set(node.needs.flatMap((need) => standIns.get(need) ?? []))];
    standIns.set(node.name, kept(node) ? [node.name] : needs);
    return kept(node) ? [{ ...node, needs }] : [];
  });
}

import { withoutKeys } from '../../model/address.js';
import { printable } from '../../model/printable.js';

import type { StateView } from './view.js';

interface Node {
  address: string;
  label: string;
  /** Indexes of the nodes that it depends on. */
  needs: number[];
}

/**
 * The dependency graph, transitively reduced. An arrow points at what a resource depends on. A state records
 * dependencies between resource blocks, so a block's instances share one node.
 */
export function renderGraph(state: StateView, format: 'dot' | 'mermaid'): string {
  const nodes = graphOf(state);
  return (format === 'dot' ? dot(nodes) : mermaid(nodes)).join('\n');
}

export const graphOf = (state: StateView): Node[] => reduce(nodesOf(state));

function nodesOf({ resources }: StateView): Node[] {
  const blocks = new Map<string, { index: number; instances: number; tainted: boolean; needs: Set<string> }>();
  for (const { address, tainted, dependencies } of resources) {
    const name = withoutKeys(address);
    const block = blocks.get(name) ?? { index: blocks.size, instances: 0, tainted: false, needs: new Set() };
    blocks.set(name, block);
    block.instances++;
    block.tainted ||= tainted;
    for (const dependency of dependencies) if (dependency !== name) block.needs.add(dependency);
  }
  return [...blocks].map(([address, { instances, tainted, needs }]) => {
    const notes = [...(instances > 1 ? [`${instances} instances`] : []), ...(tainted ? ['tainted'] : [])];
    return {
      address,
      label: notes.length > 0 ? `${address} (${notes.join(', ')})` : address,
      needs: [...needs].flatMap((need) => blocks.get(need)?.index ?? []).sort((a, b) => a - b),
    };
  });
}

/** Sets of nodes are bits, because a state lists every ancestor: a chain of 2,000 has two million edges. */
function reduce(nodes: Node[]): Node[] {
  const bits = nodes.map((_, index) => 1n << BigInt(index));
  const reach = new Map<number, bigint>();
  const reachOf = (index: number): bigint => {
    const known = reach.get(index);
    if (known !== undefined) return known;
    // A state that several applies have left half done can hold a cycle.
    reach.set(index, 0n);
    let all = 0n;
    for (const need of nodes[index]?.needs ?? []) all |= (bits[need] ?? 0n) | reachOf(need);
    reach.set(index, all);
    return all;
  };
  return nodes.map((node) => {
    let indirect = 0n;
    for (const need of node.needs) {
      const below = reachOf(need);
      if ((below & (bits[need] ?? 0n)) === 0n) indirect |= below;
    }
    return { ...node, needs: node.needs.filter((need) => (indirect & (bits[need] ?? 0n)) === 0n) };
  });
}

function dot(nodes: Node[]): string[] {
  const quote = (text = '') => `"${printable(text).replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return [
    'digraph {',
    '  rankdir = "RL";',
    '  node [shape = "box"];',
    ...nodes.map(
      ({ address, label }) => `  ${quote(address)}${label === address ? '' : ` [label = ${quote(label)}]`};`,
    ),
    ...nodes.flatMap(({ address, needs }) =>
      needs.map((need) => `  ${quote(address)} -> ${quote(nodes[need]?.address)};`),
    ),
    '}',
  ];
}

function mermaid(nodes: Node[]): string[] {
  const quote = (text: string) => `"${text.replace(/[^\p{L}\p{N} _.,()-]/gu, (char) => `#${char.codePointAt(0)};`)}"`;
  return [
    'flowchart RL',
    ...nodes.map(({ label }, index) => `  n${index}[${quote(label)}]`),
    ...nodes.flatMap(({ needs }, index) => needs.map((need) => `  n${index} --> n${need}`)),
  ];
}

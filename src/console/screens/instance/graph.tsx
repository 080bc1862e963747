import dagre from '@dagrejs/dagre';
import { useMemo } from 'react';
import type { GraphView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { PACE, useLive } from '../../api/live.js';
import { useAddress } from '../../ui/address.js';
import { Card } from '../../ui/screen.js';
import { Loaded } from '../../ui/states.js';
import { number } from '../../ui/words.js';

/** Of the style sheet's fixed-width font at a node's size. */
const CHARACTER_PX = 7.25;
const WIDEST_PX = 360;

export function Graph({ name, version }: { name: string; version: number | null }) {
  const around = useAddress().get('around');
  const live = useLive<GraphView>(at`/instances/${name}/graph`, { around, version }, { every: PACE.never });
  const { total = 0, nodes = [] } = live.data ?? {};
  const part =
    total > nodes.length ? `${nodes.length} of ${number(total)} blocks. Choose one to see its neighbours.` : '';
  return (
    <Card title="Dependencies" flush aside={<span className="muted">An arrow points to what is needed. {part}</span>}>
      <Loaded live={live}>{(graph) => <Picture nodes={graph.nodes} />}</Loaded>
    </Card>
  );
}

function layOut(nodes: GraphView['nodes']) {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: 'RL',
    nodesep: 12,
    ranksep: 56,
    marginx: 16,
    marginy: 16,
  });
  // The library keeps its nodes in plain objects, so an address is no safe key.
  const ids = new Map(nodes.map(({ address }, index) => [address, `n${index}`]));
  for (const [index, { label, needs }] of nodes.entries()) {
    graph.setNode(`n${index}`, { width: Math.min(label.length * CHARACTER_PX + 28, WIDEST_PX), height: 34 });
    for (const need of needs) graph.setEdge(`n${index}`, ids.get(need) as string, {});
  }
  dagre.layout(graph);
  const pathOf = (points: { x: number; y: number }[]) => `M${points.map(({ x, y }) => `${x} ${y}`).join('L')}`;
  return {
    size: { width: graph.graph().width, height: graph.graph().height },
    boxes: nodes.map((node, index) => {
      const { x = 0, y = 0, width, height } = graph.node(`n${index}`);
      return { ...node, style: { left: x - width / 2, top: y - height / 2, width, height } };
    }),
    edges: graph.edges().map((edge) => ({ id: `${edge.v} ${edge.w}`, path: pathOf(graph.edge(edge).points) })),
  };
}

function Picture({ nodes }: Pick<GraphView, 'nodes'>) {
  const { size, boxes, edges } = useMemo(() => layOut(nodes), [nodes]);
  const address = useAddress();
  if (nodes.length === 0) return <p className="none">It has no blocks.</p>;
  const choose = (block: string) => address.set({ around: block, text: block });
  return (
    <div className="graph">
      <div style={size}>
        <svg {...size} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0 0L8 4L0 8z" />
          </marker>
          {edges.map(({ id, path }) => (
            <path key={id} d={path} markerEnd="url(#arrow)" />
          ))}
        </svg>
        {boxes.map(({ address: block, label, needs, style }) => (
          <button
            key={block}
            {...{ type: 'button', style }}
            title={needs.length > 0 ? `${label} needs ${needs.join(', ')}` : `${label} needs nothing`}
            aria-pressed={address.get('text') === block}
            onClick={() => choose(address.get('text') === block ? '' : block)}
          >
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}

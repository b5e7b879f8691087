import type { FlameNode } from '../api/traces';

export interface FlameBox<Node> {
  readonly index: number;
  readonly node: Node;
  readonly depth: number;
  /** As shares of the whole width. */
  readonly left: number;
  readonly width: number;
  readonly isAboveFocus: boolean;
}

/**
 * The node `focus` at full width, under its callers and over its callees, the largest first.
 * Boxes narrower than `leastWidth` are left out.
 */
export function layOutFlame<Node extends FlameNode>(
  nodes: readonly Node[],
  focus: number,
  leastWidth: number,
): FlameBox<Node>[] {
  const children = nodes.map((): [number, Node][] => []);
  nodes.forEach((node, index) => children[node.parent]?.push([index, node]));

  const path: [number, Node][] = [];
  for (let index = focus, node; (node = nodes[index]); index = node.parent)
    path.unshift([index, node]);
  const boxes: FlameBox<Node>[] = path.map(([index, node], depth) => ({
    index,
    node,
    depth,
    left: 0,
    width: 1,
    isAboveFocus: index !== focus,
  }));

  // The loop also visits the boxes that it adds.
  for (const parent of boxes) {
    if (parent.isAboveFocus) continue;
    let { left } = parent;
    for (const [index, node] of children[parent.index]?.sort(([, a], [, b]) => b.total - a.total) ??
      []) {
      const width = (parent.width * node.total) / parent.node.total;
      if (!(width >= leastWidth)) break;
      boxes.push({ index, node, depth: parent.depth + 1, left, width, isAboveFocus: false });
      left += width;
    }
  }
  return boxes;
}

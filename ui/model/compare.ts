/** Two flame graphs as one, and the texts of a comparison. */
import type { DiffRow } from '../api/compare';
import type { FlameNode } from '../api/traces';
import { formatAmount } from './format';

type Side = 'base' | 'new';
type Pair = Record<Side, number>;

/** Its own width is the larger of its two self times, so that code which is gone shows too. */
export interface PairedNode extends FlameNode {
  readonly selfNs: Readonly<Pair>;
  readonly totalNs: Readonly<Pair>;
  /** From -1 to 1: the change in its self time, as a share of its own width. 0 for noise. */
  readonly heat: number;
}

/** As `diff` calls a function that has only an address. */
const comparedName = (name: string) => name.replace(/\+0x[\da-f]+$/, ' (no symbol)');

/**
 * Nodes match by the names on the way from the root. `rows` compares the same samples by self time:
 * it says which changes are real, and what a sample of each side is worth.
 */
export function pairFlames(
  flames: Readonly<Record<Side, readonly FlameNode[]>>,
  rows: readonly DiffRow[],
): PairedNode[] {
  const nodes: (FlameNode & { selfNs: Pair; totalNs: Pair; total: number })[] = [];
  const indexes = new Map<string, number>();
  for (const side of ['new', 'base'] as const) {
    const sampleNs =
      rows.reduce((sum, row) => sum + (row[side] ?? 0), 0) / (flames[side][0]?.total || 1);
    const movedTo: number[] = [];
    for (const node of flames[side]) {
      const [parent, name] = [movedTo[node.parent] ?? -1, comparedName(node.name)];
      const index = indexes.get(`${parent} ${name}`) ?? nodes.length;
      indexes.set(`${parent} ${name}`, index);
      movedTo.push(index);
      const [selfNs, totalNs] = [
        { base: 0, new: 0 },
        { base: 0, new: 0 },
      ];
      const paired = (nodes[index] ??= { ...node, parent, name, total: 0, selfNs, totalNs });
      paired.selfNs[side] += node.self * sampleNs;
      paired.totalNs[side] += node.total * sampleNs;
    }
  }

  const signs = new Map(
    rows.map(({ name, verdict }) => [name, verdict === 'rose' ? 1 : verdict === 'fell' ? -1 : 0]),
  );
  // Backwards, a node has the widths of all its children before it adds to its parent's.
  return nodes
    .reduceRight<PairedNode[]>((done, node) => {
      const self = Math.max(node.selfNs.base, node.selfNs.new);
      const heat = (node.selfNs.new - node.selfNs.base) / (self || 1);
      const parent = nodes[node.parent];
      node.total += self;
      if (parent) parent.total += node.total;
      done.push({ ...node, self, heat: Math.sign(heat) === signs.get(node.name) ? heat : 0 });
      return done;
    }, [])
    .reverse();
}

export const formatChange = (unit: DiffRow['unit'], change: number): string =>
  `${change > 0 ? '+' : change < 0 ? '−' : ''}${formatAmount(unit, Math.abs(change))}`;

export const formatRatio = ({ base, new: now }: Pair): string =>
  base && now !== base
    ? `${now > base ? '+' : '−'}${Math.abs((now / base - 1) * 100).toFixed(1)}%`
    : '';

/** Between two colours in the form #rrggbb. */
export function blend(from: string, to: string, share: number): string {
  const part = (color: string, at: number) => parseInt(color.slice(at, at + 2), 16);
  const parts = [1, 3, 5].map((at) => part(from, at) + share * (part(to, at) - part(from, at)));
  return `#${parts.map((value) => Math.round(value).toString(16).padStart(2, '0')).join('')}`;
}

/** Small pieces of a trace, as the server would send them. */
import type { Columns, Display, Group, Label, Lane } from '../../../ui/api/traces';
import { Row, Tile } from '../../../ui/model/tile';

export const laneOf = (display: Display, more: Partial<Lane> = {}): Lane => ({
  id: 1,
  kind: 'instrument',
  display,
  name: 'lane',
  rows: 1,
  count: 1,
  ...more,
});

export const groupOf = (id: number, kind: Group['kind'], name: string, lanes: Lane[]): Group => ({
  id,
  kind,
  name,
  lanes,
});

type Sketch = Partial<Columns> & Pick<Columns, 'at'>;

/** Unless a row says otherwise, each entry is one item with the first label. */
export function tileOf(rows: Sketch[], labels: Label[] = [{ name: 'a' }], cellNs = 1): Tile {
  const filled = (row: Sketch) => ({
    count: row.at.map(() => 1),
    label: row.at.map(() => 0),
    ...row,
  });
  return new Tile(
    { startNs: 0, endNs: Infinity, cellNs },
    rows.map((row) => new Row(filled(row), labels)),
  );
}

/** Seeded numbers in [0, 1). */
export function randomFrom(seed: number): () => number {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

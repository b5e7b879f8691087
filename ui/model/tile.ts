import type { Between, Columns, Label, Tiles } from '../api/traces';
import { type TimeRange, type Viewport, padded } from './viewport';

const CELL_LIMIT = 4000;
const MARGIN_SHARE = 0.25;

/** What the server merged: about one item, or one pixel's worth of them. */
export interface Entry {
  readonly startNs: number;
  readonly endNs: number;
  readonly count: number;
  readonly label: Label;
  readonly high: number;
  readonly low: number;
  readonly last: number;
}

const NO_LABEL: Label = { name: '' };

/** One row's entries, sorted by their start. Columns that the display lacks read as 0. */
export class Row {
  readonly size: number;
  private readonly columns: Record<Exclude<keyof Columns, 'count' | 'label'>, Float64Array>;
  private readonly counts: Float64Array;
  private readonly labelIndexes: Uint32Array;
  /** The latest end so far. Unlike the ends it is sorted, even where entries overlap. */
  private readonly reachNs: Float64Array;

  constructor(
    { at, count, label, length = [], busy = [], high = [], low = [], last = [] }: Columns,
    private readonly labels: readonly Label[],
  ) {
    this.size = at.length;
    this.counts = new Float64Array(count);
    this.labelIndexes = new Uint32Array(label);
    this.columns = {
      at: new Float64Array(at),
      length: new Float64Array(length),
      busy: new Float64Array(busy),
      high: new Float64Array(high),
      low: new Float64Array(low),
      last: new Float64Array(last),
    };
    this.reachNs = new Float64Array(this.size);
    for (let i = 0, reachNs = -Infinity; i < this.size; i++)
      this.reachNs[i] = reachNs = Math.max(reachNs, this.endNs(i));
  }

  /** Infinity past the last entry. */
  startNs(i: number): number {
    return this.columns.at[i] ?? Infinity;
  }

  endNs(i: number): number {
    return this.startNs(i) + (this.columns.length[i] ?? 0);
  }

  busyNs(i: number): number {
    return this.columns.busy[i] ?? 0;
  }

  count(i: number): number {
    return this.counts[i] ?? 0;
  }

  high(i: number): number {
    return this.columns.high[i] ?? 0;
  }

  low(i: number): number {
    return this.columns.low[i] ?? this.high(i);
  }

  last(i: number): number {
    return this.columns.last[i] ?? 0;
  }

  label(i: number): Label {
    return this.labels[this.labelIndexes[i] ?? 0] ?? NO_LABEL;
  }

  entry(i: number): Entry {
    return {
      startNs: this.startNs(i),
      endNs: this.endNs(i),
      count: this.count(i),
      label: this.label(i),
      high: this.high(i),
      low: this.low(i),
      last: this.last(i),
    };
  }

  /** The first entry that ends at `timeNs` or later, or `size`. */
  firstReaching(timeNs: number): number {
    let [low, high] = [0, this.size];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.reachNs[middle] ?? Infinity) < timeNs) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** A stretch of time at one resolution. */
export interface Window extends TimeRange {
  readonly cellNs: number;
}

/** One lane in one window. */
export class Tile {
  private distinctNames?: readonly string[];

  constructor(
    readonly window: Window,
    readonly rows: readonly Row[],
  ) {}

  /** What it has colours for. */
  get names(): readonly string[] {
    if (this.distinctNames) return this.distinctNames;
    const labels = new Set(
      this.rows.flatMap((row) => Array.from({ length: row.size }, (_, i) => row.label(i))),
    );
    return (this.distinctNames = [
      ...new Set([...labels].flatMap(({ name, frames = [] }) => [name, ...frames])),
    ]);
  }
}

export function tilesOf(answer: Tiles, window: Window): Map<number, Tile> {
  return new Map(
    answer.lanes.map(({ id, rows }) => [
      id,
      new Tile(
        window,
        rows.map((columns) => new Row(columns, answer.labels)),
      ),
    ]),
  );
}

/** What to ask for: cells of one to two pixels, and a margin so that a short pan needs nothing. */
export function windowFor(view: Viewport): Window {
  const { startNs, endNs } = padded(view, MARGIN_SHARE);
  const leastCellNs = Math.max(1, view.nsPerPx, (endNs - startNs) / CELL_LIMIT);
  return {
    startNs: Math.floor(startNs),
    endNs: Math.ceil(endNs),
    cellNs: 2 ** Math.ceil(Math.log2(leastCellNs)),
  };
}

/** As the server takes a range: whole numbers, none below 0. */
export const toBetween = (range: TimeRange): Required<Between> => ({
  from: Math.max(0, Math.floor(range.startNs)),
  to: Math.max(1, Math.ceil(range.endNs)),
});

/** Times are offsets from the start of the trace, which a `number` holds exactly for 104 days. */
export interface TimeRange {
  readonly startNs: number;
  readonly endNs: number;
}

const NARROWEST_NS = 20;

export const lengthOf = (range: TimeRange): number => range.endNs - range.startNs;

export const rangeBetween = (aNs: number, bNs: number): TimeRange => ({
  startNs: Math.min(aNs, bNs),
  endNs: Math.max(aNs, bNs),
});

/** With `share` of its length added at each end. */
export function padded(range: TimeRange, share: number): TimeRange {
  const marginNs = lengthOf(range) * share;
  return { startNs: range.startNs - marginNs, endNs: range.endNs + marginNs };
}

export const shifted = (range: TimeRange, byNs: number): TimeRange => ({
  startNs: range.startNs + byNs,
  endNs: range.endNs + byNs,
});

/** `factor` times as long, with `anchorNs` at the same place on screen. */
export function zoomed(range: TimeRange, factor: number, anchorNs: number): TimeRange {
  const scale = Math.max(factor, NARROWEST_NS / lengthOf(range));
  return {
    startNs: anchorNs - (anchorNs - range.startNs) * scale,
    endNs: anchorNs + (range.endNs - anchorNs) * scale,
  };
}

/** Slid inside `bounds`, and shortened only if it does not fit. */
export function confined(range: TimeRange, bounds: TimeRange): TimeRange {
  const lengthNs = Math.max(NARROWEST_NS, Math.min(lengthOf(range), lengthOf(bounds)));
  const startNs = Math.max(bounds.startNs, Math.min(range.startNs, bounds.endNs - lengthNs));
  return { startNs, endNs: startNs + lengthNs };
}

/** The one conversion between time and CSS pixels, for drawing and hit-testing alike. */
export class Viewport implements TimeRange {
  readonly startNs: number;
  readonly endNs: number;
  readonly nsPerPx: number;

  constructor(
    range: TimeRange,
    readonly widthPx: number,
  ) {
    this.startNs = range.startNs;
    this.endNs = range.endNs;
    this.nsPerPx = lengthOf(range) / Math.max(1, widthPx);
  }

  toPx(timeNs: number): number {
    return (timeNs - this.startNs) / this.nsPerPx;
  }

  /** Kept near the screen: a canvas loses precision on coordinates in the millions. */
  toNearPx(timeNs: number): number {
    return Math.max(-2, Math.min(this.widthPx + 2, this.toPx(timeNs)));
  }

  toNs(px: number): number {
    return this.startNs + px * this.nsPerPx;
  }
}

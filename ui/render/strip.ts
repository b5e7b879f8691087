/** What the displays share. Every entry gets at least a pixel, so that no spike is lost. */
import type { Lane } from '../api/traces';
import type { Row, Tile } from '../model/tile';
import type { Viewport } from '../model/viewport';
import type { Palette } from './palette';

export interface Strip {
  readonly lane: Lane;
  readonly tile: Tile;
  readonly view: Viewport;
  readonly palette: Palette;
  readonly topPx: number;
  readonly heightPx: number;
  /** How far the trace has been read. A plot's last value holds until then. */
  readonly readToNs: number;
}

export const LEAST_HEIGHT_PX = 2;
export const LABELLED_PX = 28;
export const WIDEST_POINT_PX = 6;

/** Calls `visit` with each entry on screen that no mask hides, and the pixels that it covers. */
export function forEachShown(
  { view, palette, tile }: Strip,
  row: Row,
  visit: (i: number, color: string, leftPx: number, rightPx: number) => void,
): void {
  const { cellNs } = tile.window;
  for (let i = row.firstReaching(view.toNs(-WIDEST_POINT_PX)); row.startNs(i) < view.endNs; i++) {
    const color = palette.colorOf(row.label(i).name);
    if (!color) continue;
    const startNs = row.startNs(i);
    // Merged entries fill their cells, or a steady stream would show as stripes.
    const isMerged = row.count(i) > 1 && cellNs < 3 * view.nsPerPx;
    const fromNs = isMerged ? startNs - (startNs % cellNs) : startNs;
    const toNs = Math.max(row.endNs(i), isMerged ? fromNs + cellNs : 0);
    const leftPx = Math.floor(view.toNearPx(fromNs));
    visit(i, color, leftPx, Math.max(leftPx + 1, Math.floor(view.toNearPx(toNs))));
  }
}

/** An instant has no width of its own: it gets a little, short of its neighbour. */
export function pointRightPx(
  { view }: Strip,
  row: Row,
  i: number,
  rightPx: number,
  widestPx: number,
) {
  const nextPx = Math.floor(view.toPx(row.startNs(i + 1)));
  const reachPx = Math.floor(view.toPx(row.startNs(i))) + widestPx;
  return Math.max(rightPx, Math.min(nextPx, reachPx));
}

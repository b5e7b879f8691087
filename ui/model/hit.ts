/** Which entry the pointer or the arrow keys mean. */
import type { ItemQuery, Lane } from '../api/traces';
import type { Entry, Row, Tile } from './tile';
import { Bands, LANE_PADDING_PX, SLICE_HEIGHT_PX } from './tracks';
import type { Viewport } from './viewport';

const REACH_PX = 6;

export interface Hit {
  readonly lane: Lane;
  readonly row: number;
  readonly entry: Entry;
  /** Asks the server for the item that the entry is drawn after. */
  readonly query: ItemQuery;
  /** Of a stacked bar, the band's: an index into its label's frames. */
  readonly frame?: number;
}

function hitOf(lane: Lane, tile: Tile, row: number, entry: Entry): Hit {
  const { cellNs } = tile.window;
  const from = entry.startNs;
  const to = entry.count > 1 ? from - (from % cellNs) + cellNs : from + 1;
  return { lane, row, entry, query: { lane: lane.id, row, from, to } };
}

function nearest(row: Row, timeNs: number, reachNs: number) {
  let best: { index: number; distanceNs: number } | undefined;
  for (let i = row.firstReaching(timeNs - reachNs); row.startNs(i) <= timeNs + reachNs; i++) {
    const distanceNs = Math.max(0, row.startNs(i) - timeNs, timeNs - row.endNs(i));
    if (distanceNs <= (best?.distanceNs ?? reachNs)) best = { index: i, distanceNs };
  }
  return best;
}

/** The best first. A plot has one for each of its rows. `yPx` counts from the top of the lane. */
export function hitsAt(lane: Lane, tile: Tile, view: Viewport, xPx: number, yPx: number): Hit[] {
  const timeNs = view.toNs(xPx);
  const slicesRow = Math.max(0, Math.floor((yPx - LANE_PADDING_PX) / SLICE_HEIGHT_PX));
  const found = tile.rows.flatMap((row, r) => {
    if (lane.display === 'slices' && r !== slicesRow) return [];
    const match =
      lane.display === 'plot'
        ? { index: row.firstReaching(view.toNs(xPx + 1)) - 1, distanceNs: 0 }
        : nearest(row, timeNs, REACH_PX * view.nsPerPx);
    if (!match || match.index < 0) return [];
    return [{ hit: hitOf(lane, tile, r, row.entry(match.index)), ...match }];
  });
  const hits = found.sort((a, b) => a.distanceNs - b.distanceNs).map(({ hit }) => hit);
  return lane.display === 'plot' ? hits : hits.slice(0, 1);
}

export function withFrameAt(hit: Hit, laneHeightPx: number, yPx: number): Hit {
  const depth = hit.entry.label.frames?.length;
  if (hit.lane.display !== 'stacks' || !depth) return hit;
  const bands = new Bands(laneHeightPx - 2 * LANE_PADDING_PX);
  const band = Math.max(0, Math.floor((laneHeightPx - LANE_PADDING_PX - yPx) / bands.heightPx));
  return { ...hit, frame: Math.min(depth - 1, bands.frameIn(band, depth)) };
}

/** The entry of any row that starts next after `timeNs`, or last before it. */
export function hitBeside(lane: Lane, tile: Tile, timeNs: number, step: 1 | -1): Hit | undefined {
  let best: Hit | undefined;
  tile.rows.forEach((row, r) => {
    for (let i = 0; i < row.size; i++) {
      const hit = hitOf(lane, tile, r, row.entry(i));
      const { from, to } = hit.query;
      const isBeyond = step > 0 ? from > timeNs : to <= timeNs;
      if (isBeyond && (!best || step * from < step * best.query.from)) best = hit;
    }
  });
  return best;
}

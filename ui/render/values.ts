/** The displays that have a scale: bars and plots. */
import type { Lane, Scale } from '../api/traces';
import type { Row } from '../model/tile';
import { type Painter, Rectangles } from './painter';
import { LEAST_HEIGHT_PX, type Strip, forEachShown, pointRightPx } from './strip';

/** The values at the bottom and top of a row. Rows with no fixed scale share the automatic one. */
export function extentOf(lane: Lane, scale?: Scale): readonly [low: number, high: number] {
  const scales = lane.scales ?? [];
  const low = lane.display === 'plot' ? Math.min(0, ...scales.map((other) => other.low)) : 0;
  const high = scale?.top ?? Math.max(0, ...scales.map((other) => other.high));
  return [low, high > low ? high : low + 1];
}

function heightScale(strip: Strip, row: number): (value: number) => number {
  const [low, high] = extentOf(strip.lane, strip.lane.scales?.[row]);
  return (value) =>
    Math.round(strip.heightPx * Math.max(0, Math.min(1, (value - low) / (high - low))));
}

/** A bar that lasts is that wide, with a shade above it, so that a slow one of no height shows. */
export function drawBars(painter: Painter, strip: Strip): void {
  const [rectangles, shades] = [new Rectangles(), new Rectangles()];
  const bottomPx = strip.topPx + strip.heightPx;
  strip.tile.rows.forEach((row, r) => {
    const toHeightPx = heightScale(strip, r);
    forEachShown(strip, row, (i, color, leftPx, rightPx) => {
      const heightPx = Math.max(LEAST_HEIGHT_PX, toHeightPx(row.high(i)));
      // Of merged bars, the highest need not be the one that lasts.
      const endPx = row.count(i) > 1 ? Math.min(rightPx, leftPx + 2) : rightPx;
      const barRightPx = pointRightPx(strip, row, i, endPx, 4);
      rectangles.add(color, leftPx, barRightPx, bottomPx - heightPx, heightPx);
      if (rightPx - leftPx > 4) shades.add(color, leftPx, rightPx, strip.topPx, strip.heightPx);
    });
  });
  painter.globalAlpha = 0.2;
  shades.paint(painter);
  painter.globalAlpha = 1;
  rectangles.paint(painter);
}

/** Steps: a value holds until the next, and a line joins each cell's least and greatest. */
function drawPlotRow(painter: Painter, strip: Strip, row: Row, r: number): void {
  const { view, lane, tile } = strip;
  const scale = lane.scales?.[r];
  const color = strip.palette.colorOf(scale?.name ?? lane.name, scale?.color);
  if (!color) return;
  const toHeightPx = heightScale(strip, r);
  const bottomPx = strip.topPx + strip.heightPx;
  const [area, outline] = [new Rectangles(), new Rectangles()];
  let previousPx: number | undefined;
  let filledToPx = -Infinity;
  const step = (leftPx: number, rightPx: number, value: number) => {
    if (rightPx <= leftPx) return;
    const heightPx = toHeightPx(value);
    // Two entries can share a pixel, where a translucent area would show darker.
    const fromPx = lane.stacked ? leftPx : Math.max(leftPx, filledToPx);
    if (heightPx && fromPx < rightPx)
      area.add(color, fromPx, rightPx, bottomPx - heightPx, heightPx);
    filledToPx = rightPx;
    if (lane.stacked) return;
    const risePx = Math.abs(heightPx - (previousPx ?? heightPx));
    if (risePx)
      outline.add(
        color,
        leftPx,
        leftPx + 1,
        bottomPx - Math.max(heightPx, previousPx ?? 0) - 1,
        risePx + 1,
      );
    outline.add(color, leftPx, rightPx, bottomPx - heightPx - 1, 1);
    previousPx = heightPx;
  };
  const untilNs = Math.min(strip.readToNs, tile.window.endNs);
  for (let i = Math.max(0, row.firstReaching(view.startNs) - 1); row.startNs(i) < view.endNs; i++) {
    const leftPx = Math.floor(view.toNearPx(row.startNs(i)));
    step(leftPx, leftPx + 1, row.high(i));
    const [highPx, lowPx] = [toHeightPx(row.high(i)), toHeightPx(row.low(i))];
    if (!lane.stacked && lowPx < highPx)
      outline.add(color, leftPx, leftPx + 1, bottomPx - highPx, highPx - lowPx);
    step(leftPx + 1, Math.floor(view.toNearPx(Math.min(row.startNs(i + 1), untilNs))), row.last(i));
  }
  painter.globalAlpha = lane.stacked ? 1 : 0.25;
  area.paint(painter);
  painter.globalAlpha = 1;
  outline.paint(painter);
}

export function drawPlot(painter: Painter, strip: Strip): void {
  for (const [r, row] of [...strip.tile.rows.entries()].reverse())
    drawPlotRow(painter, strip, row, r);
}

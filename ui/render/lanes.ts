/** One function for each display. Every entry gets at least a pixel, so that no spike is lost. */
import type { Display, Lane, Scale } from '../api/traces';
import { formatDuration } from '../model/format';
import type { Row, Tile } from '../model/tile';
import { SLICE_HEIGHT_PX } from '../model/tracks';
import type { Viewport } from '../model/viewport';
import { CHARACTER_PX, type Painter, Rectangles, fill, write } from './painter';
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

const LEAST_HEIGHT_PX = 2;
const LABELLED_PX = 28;
const LEAST_CUT_CAPTION = 7;
const FRAME_HEIGHT_PX = 4;
const WIDEST_POINT_PX = 6;

/** Calls `visit` with each entry on screen that no mask hides, and the pixels that it covers. */
function forEachShown(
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
function pointRightPx({ view }: Strip, row: Row, i: number, rightPx: number, widestPx: number) {
  const nextPx = Math.floor(view.toPx(row.startNs(i + 1)));
  const reachPx = Math.floor(view.toPx(row.startNs(i))) + widestPx;
  return Math.max(rightPx, Math.min(nextPx, reachPx));
}

/** The fullest that fits. A name loses its provider before its end, and is not cut to a stump. */
function caption(row: Row, i: number, roomPx: number): string {
  const { name, detail, doubt } = row.label(i);
  const room = roomPx / CHARACTER_PX;
  const text = `${name}${detail ? ` ${detail}` : ''}${doubt ? ` (${doubt})` : ''}`;
  const isTimed = !doubt && row.count(i) === 1;
  const timed = isTimed ? `${text}  ${formatDuration(row.endNs(i) - row.startNs(i))}` : text;
  const bare = name.replace(/^\w+:(?=\w)/, '');
  const fitting = [timed, text, name, bare].find(({ length }) => length <= room);
  return fitting ?? (room >= LEAST_CUT_CAPTION ? bare : '');
}

/** `heightOf` lets a sliver take only part of the strip: from the bottom, or if negative the top. */
function drawIntervals(painter: Painter, strip: Strip, row: Row, heightOf?: (i: number) => number) {
  const { palette, topPx, heightPx } = strip;
  const rectangles = new Rectangles();
  const captions: (() => void)[] = [];
  forEachShown(strip, row, (i, color, leftPx, rightPx) => {
    const widthPx = rightPx - leftPx;
    const partPx = heightOf?.(i) ?? heightPx;
    const partTopPx = partPx < 0 ? topPx : topPx + heightPx - partPx;
    rectangles.add(color, leftPx, widthPx > 4 ? rightPx - 1 : rightPx, partTopPx, Math.abs(partPx));
    if (widthPx < LABELLED_PX) return;
    captions.push(() => {
      if (row.label(i).doubt)
        fill(painter, palette.theme.surface, { leftPx, topPx, widthPx, heightPx }, 0.3);
      const [textPx, roomPx] = [Math.max(0, leftPx) + 4, widthPx - 9];
      write(
        painter,
        palette.inkOn(color),
        caption(row, i, roomPx),
        textPx,
        topPx + heightPx / 2 - 0.5,
        roomPx,
      );
    });
  });
  if (heightOf) rectangles.paint(painter);
  else rectangles.paintAsRow(painter, { leftPx: 0, topPx, widthPx: strip.view.widthPx, heightPx });
  for (const draw of captions) draw();
}

function drawSlices(painter: Painter, strip: Strip): void {
  strip.tile.rows.forEach((row, depth) => {
    const topPx = strip.topPx + depth * SLICE_HEIGHT_PX;
    if (topPx > -SLICE_HEIGHT_PX && topPx < strip.topPx + strip.heightPx)
      drawIntervals(painter, { ...strip, topPx, heightPx: SLICE_HEIGHT_PX - 1 }, row);
  });
}

/** Where states share a pixel, running rises from below and waiting hangs from above, to scale. */
function drawStates(painter: Painter, strip: Strip): void {
  const { cellNs } = strip.tile.window;
  const [unknown, blocked, waiting, running] = strip.tile.rows;
  const partPx = (row: Row, i: number) =>
    Math.max(LEAST_HEIGHT_PX, Math.round(strip.heightPx * Math.min(1, row.busyNs(i) / cellNs)));
  if (blocked) drawIntervals(painter, strip, blocked);
  if (unknown) drawIntervals(painter, strip, unknown);
  if (running) drawIntervals(painter, strip, running, (i) => partPx(running, i));
  if (waiting) drawIntervals(painter, strip, waiting, (i) => -partPx(waiting, i));
}

function drawMarks(painter: Painter, strip: Strip): void {
  const { view, palette, topPx, heightPx } = strip;
  const rectangles = new Rectangles();
  for (const row of strip.tile.rows)
    forEachShown(strip, row, (i, color, leftPx, rightPx) => {
      rectangles.add(
        color,
        leftPx,
        pointRightPx(strip, row, i, rightPx, 3),
        topPx + 2,
        heightPx - 4,
      );
      const roomPx = view.toNearPx(row.startNs(i + 1)) - leftPx - 12;
      const { name } = row.label(i);
      if (roomPx > name.length * CHARACTER_PX)
        write(painter, palette.theme.muted, name, leftPx + 6, topPx + heightPx / 2, roomPx);
    });
  rectangles.paintAsRow(painter, {
    leftPx: 0,
    topPx: topPx + 2,
    widthPx: view.widthPx,
    heightPx: heightPx - 4,
  });
}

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
function drawBars(painter: Painter, strip: Strip): void {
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

/** A band for each function, callers below. A deep stack keeps its innermost. */
function drawStacks(painter: Painter, strip: Strip): void {
  const { palette, topPx, heightPx, view } = strip;
  const { widthPx } = view;
  const levels = heightPx / FRAME_HEIGHT_PX;
  const pixels = new Uint32Array(levels * widthPx);
  for (const row of strip.tile.rows)
    forEachShown(strip, row, (i, _, leftPx, rightPx) => {
      const colors = palette.colorsOfStack(row.label(i));
      const skipped = Math.max(0, colors.length - levels);
      const endPx = Math.min(widthPx, pointRightPx(strip, row, i, rightPx, WIDEST_POINT_PX));
      for (let x = Math.max(0, leftPx); x < endPx; x++)
        for (let level = 0; level + skipped < colors.length; level++)
          pixels[(levels - 1 - level) * widthPx + x] = colors[level + skipped] ?? 0;
    });
  painter.fillRows(pixels, { leftPx: 0, topPx, widthPx, heightPx });
}

/** Steps: a value holds until the next, and a cell's greatest stands above the value that it ends on. */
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
    step(leftPx + 1, Math.floor(view.toNearPx(Math.min(row.startNs(i + 1), untilNs))), row.last(i));
  }
  painter.globalAlpha = lane.stacked ? 1 : 0.25;
  area.paint(painter);
  painter.globalAlpha = 1;
  outline.paint(painter);
}

function drawPlot(painter: Painter, strip: Strip): void {
  for (const [r, row] of [...strip.tile.rows.entries()].reverse())
    drawPlotRow(painter, strip, row, r);
}

/** No mask or search applies to loss. */
export function forEachLoss(
  tile: Tile,
  view: Viewport,
  visit: (leftPx: number, widthPx: number, text: string) => void,
): void {
  for (const row of tile.rows)
    for (let i = row.firstReaching(view.startNs); row.startNs(i) < view.endNs; i++) {
      const leftPx = Math.floor(view.toNearPx(row.startNs(i)));
      const { name, detail } = row.label(i);
      visit(leftPx, Math.max(2, Math.ceil(view.toNearPx(row.endNs(i))) - leftPx), detail ?? name);
    }
}

function drawLoss(painter: Painter, { tile, view, palette, topPx, heightPx }: Strip): void {
  forEachLoss(tile, view, (leftPx, widthPx, text) => {
    fill(painter, palette.theme.loss, { leftPx, topPx, widthPx, heightPx });
    write(painter, palette.theme.surface, text, leftPx + 4, topPx + heightPx / 2, widthPx - 8);
  });
}

const DISPLAYS: Record<Display, (painter: Painter, strip: Strip) => void> = {
  slices: drawSlices,
  states: drawStates,
  marks: drawMarks,
  bars: drawBars,
  stacks: drawStacks,
  plot: drawPlot,
  loss: drawLoss,
};

export function drawLane(painter: Painter, strip: Strip): void {
  DISPLAYS[strip.lane.display](painter, strip);
}

/** One function for each display: those of intervals and marks, and the table of all. */
import type { Display } from '../api/traces';
import { formatDuration } from '../model/format';
import type { Row, Tile } from '../model/tile';
import { SLICE_HEIGHT_PX } from '../model/tracks';
import type { Viewport } from '../model/viewport';
import { CHARACTER_PX, type Painter, Rectangles, fill, write } from './painter';
import { drawStacks } from './stacks';
import { LABELLED_PX, LEAST_HEIGHT_PX, type Strip, forEachShown, pointRightPx } from './strip';
import { drawBars, drawPlot } from './values';

const LEAST_CUT_CAPTION = 7;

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

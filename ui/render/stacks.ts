/** Stacked bars. In a tall lane their bands have names, which makes it a flame chart. */
import type { Label } from '../api/traces';
import { Bands } from '../model/tracks';
import { CHARACTER_PX, type Painter, fill, write } from './painter';
import { LABELLED_PX, type Strip, WIDEST_POINT_PX, forEachShown, pointRightPx } from './strip';

const NAMED_BAND_PX = 12;
const ROOM_BESIDE_PX = 12 * CHARACTER_PX;

interface Bar {
  readonly label: Label;
  readonly leftPx: number;
  readonly rightPx: number;
}

function barsOf(strip: Strip): Bar[] {
  const bars: Bar[] = [];
  for (const row of strip.tile.rows)
    forEachShown(strip, row, (i, _, leftPx, rightPx) => {
      const reachPx = pointRightPx(strip, row, i, rightPx, WIDEST_POINT_PX);
      bars.push({
        label: row.label(i),
        leftPx: Math.max(0, leftPx),
        rightPx: Math.min(strip.view.widthPx, reachPx),
      });
    });
  return bars;
}

/** Where bars that touch have one function in a band, it is named on them; else beside a lone one. */
function nameBand(painter: Painter, strip: Strip, bars: Bar[], bands: Bands, band: number): void {
  const { palette, view } = strip;
  const topPx = strip.topPx + strip.heightPx - (band + 1) * bands.heightPx;
  const middlePx = topPx + bands.heightPx / 2;
  const nameOf = ({ label: { frames = [] } }: Bar) => frames[bands.frameIn(band, frames.length)];
  fill(painter, palette.theme.surface, { leftPx: 0, topPx, widthPx: view.widthPx, heightPx: 1 });
  let runPx: number | undefined;
  bars.forEach((bar, i) => {
    const [name, next] = [nameOf(bar), bars[i + 1]];
    const leftPx = (runPx ??= bar.leftPx);
    const gapPx = (next?.leftPx ?? view.widthPx) - bar.rightPx;
    if (next && gapPx <= 0 && nameOf(next) === name) return;
    runPx = undefined;
    const color = name && palette.colorOf(name);
    if (!color) return;
    const widthPx = bar.rightPx - leftPx;
    if (widthPx >= LABELLED_PX)
      write(painter, palette.inkOn(color), name, leftPx + 3, middlePx, widthPx - 5);
    else if (gapPx >= ROOM_BESIDE_PX)
      write(painter, palette.theme.muted, name, bar.rightPx + 4, middlePx, gapPx - 10);
  });
}

export function drawStacks(painter: Painter, strip: Strip): void {
  const { palette, topPx, heightPx } = strip;
  const { widthPx } = strip.view;
  const [bars, bands] = [barsOf(strip), new Bands(heightPx)];
  const pixels = new Uint32Array(bands.count * widthPx);
  for (const { label, leftPx, rightPx } of bars) {
    const colors = palette.colorsOfStack(label);
    const lowest = bands.frameIn(0, colors.length);
    for (let x = leftPx; x < rightPx; x++)
      for (let band = 0; lowest + band < colors.length; band++)
        pixels[(bands.count - 1 - band) * widthPx + x] = colors[lowest + band] ?? 0;
  }
  painter.fillRows(pixels, { leftPx: 0, topPx, widthPx, heightPx });
  if (bands.heightPx >= NAMED_BAND_PX)
    for (let band = 0; band < bands.count; band++) nameBand(painter, strip, bars, bands, band);
}

/** The two strips above the lanes: the whole trace, and the ruler of the part in view. */
import type { Trace } from '../api/traces';
import { rulerFor } from '../model/ticks';
import type { Viewport } from '../model/viewport';
import { type Painter, Rectangles, fill, write } from './painter';
import type { Theme } from './theme';

export function drawRuler(painter: Painter, view: Viewport, heightPx: number, theme: Theme): void {
  fill(painter, theme.surface, { leftPx: 0, topPx: 0, widthPx: view.widthPx, heightPx });
  for (const { px, label } of rulerFor(view).ticks) {
    fill(painter, theme.line, { leftPx: px, topPx: 6, widthPx: 1, heightPx });
    write(painter, theme.muted, label, px + 5, heightPx / 2, 90);
  }
}

/** Events per unit of time. Heights follow the square root, so that quiet stretches still show. */
export function drawActivity(
  painter: Painter,
  whole: Viewport,
  heightPx: number,
  theme: Theme,
  { cell, counts }: Trace['activity'] = { cell: 1, counts: [] },
): void {
  fill(painter, theme.surface, { leftPx: 0, topPx: 0, widthPx: whole.widthPx, heightPx });
  const most = Math.max(1, ...counts);
  const bars = new Rectangles();
  counts.forEach((count, i) => {
    const barPx = Math.ceil((heightPx - 5) * Math.sqrt(count / most));
    const leftPx = Math.floor(whole.toPx(i * cell));
    const rightPx = Math.max(leftPx + 1, Math.floor(whole.toPx((i + 1) * cell)));
    if (count) bars.add(theme.accent, leftPx, rightPx, heightPx - barPx, barPx);
  });
  painter.globalAlpha = 0.6;
  bars.paint(painter);
  painter.globalAlpha = 1;
}

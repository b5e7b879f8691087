/** All that drawing needs of a canvas, in CSS pixels. */
export interface Painter extends Pick<
  CanvasRenderingContext2D,
  'fillRect' | 'fillText' | 'fillStyle' | 'globalAlpha'
> {
  /** Stretches rows of `box.widthPx` packed colours over the box: far cheaper than as rectangles. */
  fillRows(pixels: Uint32Array<ArrayBuffer>, box: Box): void;
}

/** #rrggbb as a pixel of an image. 0 is no colour. */
export function packed(color: string | null): number {
  if (!color) return 0;
  const rgb = parseInt(color.slice(1), 16);
  return (255 << 24) | ((rgb & 255) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

export const FONT = '11px Inter, system-ui, sans-serif';

/** Near enough for most text, and far cheaper than measuring it. */
export const CHARACTER_PX = 6.1;

/** From about here on, a row of pixels is the quicker to paint. */
const MANY_RECTANGLES = 150;

export interface Box {
  readonly leftPx: number;
  readonly topPx: number;
  readonly widthPx: number;
  readonly heightPx: number;
}

export function fill(painter: Painter, color: string, box: Box, alpha = 1): void {
  painter.fillStyle = color;
  painter.globalAlpha = alpha;
  painter.fillRect(box.leftPx, box.topPx, box.widthPx, box.heightPx);
  painter.globalAlpha = 1;
}

/** Cut to `roomPx`, or left out if next to nothing would remain. */
export function write(
  painter: Painter,
  color: string,
  text: string,
  leftPx: number,
  middlePx: number,
  roomPx: number,
): void {
  const room = Math.floor(roomPx / CHARACTER_PX);
  if (room < Math.min(4, text.length) || !text) return;
  painter.fillStyle = color;
  const shown = text.length > room ? `${text.slice(0, room - 1)}…` : text;
  painter.fillText(shown, leftPx, middlePx + 4, roomPx);
}

/**
 * Collects rectangles from left to right. A dense lane has thousands of one pixel, so it joins
 * those that continue each other, and sets each colour once.
 */
export class Rectangles {
  private readonly byColor = new Map<string, number[]>();

  add(color: string, leftPx: number, rightPx: number, topPx: number, heightPx: number): void {
    let list = this.byColor.get(color);
    if (!list) this.byColor.set(color, (list = []));
    const end = list.length;
    const lastRightPx = end ? (list[end - 3] ?? 0) : -Infinity;
    if (lastRightPx >= leftPx && list[end - 2] === topPx && list[end - 1] === heightPx)
      list[end - 3] = Math.max(lastRightPx, rightPx);
    else list.push(leftPx, rightPx, topPx, heightPx);
  }

  /** For rectangles that are all as high as `box`, in colours that can be packed. */
  paintAsRow(painter: Painter, box: Box): void {
    const numbers = [...this.byColor.values()].reduce((sum, list) => sum + list.length, 0);
    if (numbers < 4 * MANY_RECTANGLES) return this.paint(painter);
    const pixels = new Uint32Array(box.widthPx);
    for (const [color, list] of this.byColor) {
      const pixel = packed(color);
      for (let i = 0; i < list.length; i += 4)
        for (
          let x = Math.max(0, list[i] ?? 0), end = Math.min(box.widthPx, list[i + 1] ?? 0);
          x < end;
          x++
        )
          pixels[x] = pixel;
    }
    painter.fillRows(pixels, box);
  }

  paint(painter: Painter): void {
    for (const [color, list] of this.byColor) {
      painter.fillStyle = color;
      for (let i = 0; i < list.length; i += 4) {
        const leftPx = list[i] ?? 0;
        painter.fillRect(leftPx, list[i + 2] ?? 0, (list[i + 1] ?? 0) - leftPx, list[i + 3] ?? 0);
      }
    }
  }
}

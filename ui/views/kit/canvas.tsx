import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Box, FONT, type Painter } from '../../render/painter';
import type { Size } from './size';

interface CanvasProps extends Size {
  readonly draw: (painter: Painter) => void;
}

const scratch = new OffscreenCanvas(1, 1);

function fillRows(
  context: CanvasRenderingContext2D,
  pixels: Uint32Array<ArrayBuffer>,
  box: Box,
): void {
  const image = new ImageData(new Uint8ClampedArray(pixels.buffer), box.widthPx);
  const { width, height } = image;
  if (scratch.width !== width || scratch.height !== height)
    Object.assign(scratch, { width, height });
  scratch.getContext('2d')?.putImageData(image, 0, 0);
  context.drawImage(scratch, box.leftPx, box.topPx, box.widthPx, box.heightPx);
}

/** The one place that knows the device's pixels. */
function paint(canvas: HTMLCanvasElement, { widthPx, heightPx, draw }: CanvasProps): void {
  const context = canvas.getContext('2d');
  const [width, height] = [widthPx, heightPx].map((px) => Math.round(px * devicePixelRatio));
  if (!context || !width || !height) return;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.font = FONT;
  context.imageSmoothingEnabled = false;
  draw(
    Object.assign(context, {
      fillRows: (pixels: Uint32Array<ArrayBuffer>, box: Box) => fillRows(context, pixels, box),
    }),
  );
}

/** However often it is rendered, it draws once in a frame. */
export function Canvas(props: CanvasProps) {
  const ref = useRef<HTMLCanvasElement>(null);
  const due = useRef<CanvasProps>();
  useLayoutEffect(() => {
    const isAskedFor = due.current !== undefined;
    due.current = props;
    if (isAskedFor) return;
    requestAnimationFrame(() => {
      if (ref.current && due.current) paint(ref.current, due.current);
      due.current = undefined;
    });
  });
  return <canvas ref={ref} style={{ width: props.widthPx, height: props.heightPx }} />;
}

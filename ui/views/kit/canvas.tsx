import { useLayoutEffect, useRef } from 'preact/hooks';
import { FONT, type Painter } from '../../render/painter';
import type { Size } from './size';

interface CanvasProps extends Size {
  readonly draw: (painter: Painter) => void;
}

/** The one place that knows the device's pixels. */
function paint(canvas: HTMLCanvasElement, { widthPx, heightPx, draw }: CanvasProps): void {
  const context = canvas.getContext('2d');
  const [width, height] = [widthPx, heightPx].map((px) => Math.round(px * devicePixelRatio));
  if (!context || !width || !height) return;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.font = FONT;
  draw(context);
}

/** However often it is rendered, it draws once in a frame. */
export function Canvas(props: CanvasProps) {
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const frame = requestAnimationFrame(() => ref.current && paint(ref.current, props));
    return () => cancelAnimationFrame(frame);
  });
  return <canvas ref={ref} style={{ width: props.widthPx, height: props.heightPx }} />;
}

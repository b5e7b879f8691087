import type { Signal } from '@preact/signals';
import { followDrag } from './drag';

const KEY_STEP_PX = 24;

/** Sets the width of the pane at its left, or the height of the one below it. */
export function Splitter(props: {
  label: string;
  pane: 'left' | 'below';
  sizePx: Signal<number>;
  leastPx: number;
}) {
  const isLeft = props.pane === 'left';
  const positionOf = (event: PointerEvent) => (isLeft ? event.clientX : -event.clientY);
  const resize = (px: number) => {
    const mostPx = isLeft ? innerWidth / 2 : innerHeight - 220;
    props.sizePx.value = Math.max(props.leastPx, Math.min(px, mostPx));
  };
  const steps: Record<string, number> = isLeft
    ? { ArrowLeft: -KEY_STEP_PX, ArrowRight: KEY_STEP_PX }
    : { ArrowDown: -KEY_STEP_PX, ArrowUp: KEY_STEP_PX };
  return (
    <div
      class={`splitter ${props.pane}`}
      role="separator"
      tabIndex={0}
      aria-label={props.label}
      aria-orientation={isLeft ? 'vertical' : 'horizontal'}
      aria-valuenow={props.sizePx.value}
      onKeyDown={(event) => resize(props.sizePx.value + (steps[event.key] ?? 0))}
      onPointerDown={(down) => {
        const offsetPx = props.sizePx.value - positionOf(down);
        down.preventDefault();
        followDrag(down, { move: (move) => resize(offsetPx + positionOf(move)) });
      }}
    />
  );
}

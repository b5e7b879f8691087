const CLICK_SLOP_PX = 3;

export interface Drag {
  readonly move: (event: PointerEvent) => void;
  /** After a move, unless the browser took the pointer away. */
  readonly drop?: () => void;
  /** In place of the two above, if the pointer stayed where it was. */
  readonly click?: () => void;
  readonly end?: () => void;
}

/** Call from `pointerdown`. */
export function followDrag(down: PointerEvent, { move, drop, click, end }: Drag): void {
  const element = down.currentTarget as HTMLElement;
  const listening = new AbortController();
  const { signal } = listening;
  let hasMoved = false;
  element.setPointerCapture(down.pointerId);
  element.addEventListener(
    'pointermove',
    (event) => {
      hasMoved ||= Math.hypot(event.x - down.x, event.y - down.y) > CLICK_SLOP_PX;
      if (hasMoved) move(event);
    },
    { signal },
  );
  element.addEventListener('pointerup', () => (hasMoved ? drop : click)?.(), { signal });
  element.addEventListener(
    'lostpointercapture',
    () => {
      listening.abort();
      end?.();
    },
    { signal },
  );
}

/** W, A, S and D: a step for each press, and then smooth motion for as long as the key is down. */
import { pan, viewport, zoom } from '../../state/view';
import { pointer } from './gestures';

const STEP_MS = 90;

function zoomAtPointer(factor: number): void {
  zoom(factor, pointer.value && viewport.value.toNs(pointer.value.xPx));
}

/** By the key's place and not its letter, as in games. */
const MOTIONS: Partial<Record<string, (ms: number) => void>> = {
  KeyW: (ms) => zoomAtPointer(2 ** (-ms / 220)),
  KeyS: (ms) => zoomAtPointer(2 ** (ms / 220)),
  KeyA: (ms) => pan(-ms),
  KeyD: (ms) => pan(ms),
};

/** For each key that is down, the time up to which it has moved the view. */
const held = new Map<string, number>();
let frame = 0;

function advance(): void {
  const nowMs = performance.now();
  for (const [code, doneMs] of held)
    if (nowMs > doneMs) {
      held.set(code, nowMs);
      MOTIONS[code]?.(Math.min(STEP_MS, nowMs - doneMs));
    }
  frame = held.size && requestAnimationFrame(advance);
}

export function steerWith({ code }: KeyboardEvent): void {
  const motion = MOTIONS[code];
  if (!motion || held.has(code)) return;
  motion(STEP_MS);
  held.set(code, performance.now() + STEP_MS);
  frame ||= requestAnimationFrame(advance);
}

addEventListener('keyup', ({ code }) => held.delete(code));
addEventListener('blur', () => held.clear());

/** What the pointer and the keys do in the lanes. */
import { computed, signal } from '@preact/signals';
import { type Hit, hitBeside, hitsAt, withFrameAt } from '../../model/hit';
import { type Track, tracksBetween } from '../../model/tracks';
import { type TimeRange, rangeBetween } from '../../model/viewport';
import { marker, picked, selectItem, selectRange, showSourceOf } from '../../state/selection';
import { attempt } from '../../state/notices';
import { tileOf } from '../../state/tiles';
import * as view from '../../state/view';
import { followDrag } from '../kit/drag';

const WHEEL_LINE_PX = 30;
const WHEEL_DOUBLING_PX = 300;

export interface Pointer {
  /** From the top left of the canvas. */
  readonly xPx: number;
  readonly yPx: number;
  readonly clientX: number;
  readonly clientY: number;
}

export const pointer = signal<Pointer | undefined>(undefined);
/** The stretch being dragged out. */
export const sweep = signal<TimeRange | undefined>(undefined);

export function pointerOf({ currentTarget, clientX, clientY }: MouseEvent): Pointer {
  const { left, top } = (currentTarget as Element).getBoundingClientRect();
  return { xPx: clientX - left, yPx: clientY - top, clientX, clientY };
}

function trackAt({ yPx }: Pointer): Track | undefined {
  const topPx = Math.floor(yPx) + view.scrollPx.value;
  return tracksBetween(view.visibleTracks.value, topPx, topPx + 1)[0];
}

function hitsUnder(at: Pointer): Hit[] {
  const track = trackAt(at);
  const tile = track?.lane && tileOf(track.lane);
  if (!track?.lane || !tile) return [];
  const yPx = at.yPx + view.scrollPx.value - track.topPx;
  return hitsAt(track.lane, tile, view.viewport.value, at.xPx, yPx)
    .filter(
      ({ lane, entry }) => lane.display === 'loss' || view.palette.value.colorOf(entry.label.name),
    )
    .map((hit) => withFrameAt(hit, track.heightPx, yPx));
}

export const hovered = computed(() =>
  pointer.value && !sweep.value ? hitsUnder(pointer.value) : [],
);

function timeAt(event: MouseEvent): number {
  const viewport = view.viewport.value;
  return viewport.toNs(Math.max(0, Math.min(viewport.widthPx, pointerOf(event).xPx)));
}

export function sweepOut(
  down: PointerEvent,
  use: (range: TimeRange) => void,
  click?: () => void,
): void {
  const startNs = timeAt(down);
  followDrag(down, {
    move: (event) => (sweep.value = rangeBetween(startNs, timeAt(event))),
    drop: () => sweep.value && sweep.value.endNs > sweep.value.startNs && use(sweep.value),
    end: () => (sweep.value = undefined),
    click,
  });
}

export function onLanesPointerDown(down: PointerEvent): void {
  if (down.button === 2) return;
  const at = pointerOf(down);
  const [hit] = hitsUnder(at); // now, since a live view moves on
  const click = () => {
    view.cursorKey.value = trackAt(at)?.key;
    if (hit) selectItem(hit.query);
    else picked.value = undefined;
  };
  const tool = down.shiftKey ? 'select' : down.altKey || down.button ? 'pan' : view.dragTool.value;
  if (tool !== 'pan') return sweepOut(down, tool === 'zoom' ? view.show : selectRange, click);
  let last = down;
  down.preventDefault();
  followDrag(down, {
    click,
    move: (event) => {
      view.pan(last.x - event.x);
      view.scrollTo(view.scrollPx.value + last.y - event.y);
      last = event;
    },
  });
}

export function onLanesDoubleClick(event: MouseEvent): void {
  const [hit] = hitsUnder(pointerOf(event));
  if (!hit) return;
  if (hit.entry.endNs > hit.entry.startNs && hit.lane.display !== 'bars') view.zoomTo(hit.entry);
  else attempt(showSourceOf(hit.query, hit.frame));
}

export function onWheel(event: WheelEvent): void {
  event.preventDefault();
  const unitPx = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
  const [xPx, yPx] = [event.deltaX * unitPx, event.deltaY * unitPx];
  if (event.shiftKey || Math.abs(xPx) > Math.abs(yPx)) view.pan(xPx || yPx);
  else view.zoom(2 ** (yPx / WHEEL_DOUBLING_PX), timeAt(event));
}

function selectBeside(step: 1 | -1): void {
  const lane = view.cursorTrack.value?.lane;
  const tile = lane && tileOf(lane);
  if (!lane || !tile) return;
  const { startNs, endNs } = view.range.value;
  const pick = picked.value && 'query' in picked.value ? picked.value.query : undefined;
  const fromNs = pick?.from ?? marker.value?.startNs ?? (step > 0 ? startNs - 1 : endNs);
  const hit = hitBeside(lane, tile, fromNs, step);
  if (!hit) return view.pan((step * view.viewport.value.widthPx) / 2);
  selectItem(hit.query);
  view.revealTime(hit.entry.startNs);
}

function stepLane(step: 1 | -1, moves: boolean): void {
  const [tracks, track] = [view.tracks.value, view.cursorTrack.value];
  if (!track) view.moveCursorTo(view.visibleTracks.value[0]);
  else if (moves) view.moveTrack(track, view.neighbourOf(track, step));
  else view.moveCursorTo(tracks[tracks.indexOf(track) + step]);
}

export function onLanesKeyDown(event: KeyboardEvent): void {
  const track = view.cursorTrack.value;
  const pagePx = view.canvasSize.value.heightPx * 0.9;
  const effects: Partial<Record<string, () => void>> = {
    ArrowUp: () => stepLane(-1, event.altKey),
    ArrowDown: () => stepLane(1, event.altKey),
    ArrowLeft: () => selectBeside(-1),
    ArrowRight: () => selectBeside(1),
    PageUp: () => view.scrollTo(view.scrollPx.value - pagePx),
    PageDown: () => view.scrollTo(view.scrollPx.value + pagePx),
    Home: () => view.moveCursorTo(view.tracks.value[0]),
    End: () => view.moveCursorTo(view.tracks.value.at(-1)),
    Enter: () => track && view.setFolded([track], !track.isFolded),
  };
  const effect = effects[event.key];
  if (!effect) return;
  event.preventDefault();
  effect();
}

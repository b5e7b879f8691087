/**
 * Keeps tiles for the lanes on screen. One request is out at a time and the next is for the view
 * as it is by then, so a gesture never queues work; meanwhile older tiles are drawn stretched.
 */
import { computed, effect, signal } from '@preact/signals';
import { type Lane, getTiles } from '../api/traces';
import { type Tile, type Window, tilesOf, toBetween, windowFor } from '../model/tile';
import { tracksBetween } from '../model/tracks';
import type { TimeRange } from '../model/viewport';
import { reasonOf } from './resource';
import { isGrowing, trace, traceId } from './traces';
import { canvasSize, lossLanes, scrollPx, tracks, viewport } from './view';

const ANSWERS_KEPT = 4;
const LANE_LIMIT = 256;
const SCROLL_MARGIN_PX = 100;
const RETRY_MS = 1000;

interface Answer {
  readonly trace: number;
  readonly edition: string;
  readonly tiles: ReadonlyMap<number, Tile>;
}

/** The newest first. */
const answers = signal<readonly Answer[]>([]);
const pending = signal<{ window: Window; request: AbortController } | undefined>(undefined);
export const tilesProblem = signal<string | undefined>(undefined);

/** Any tile may change while a trace grows. */
const edition = computed(() => (isGrowing.value ? `${trace.value?.read_to}` : 'final'));

const overlapOf = (a: TimeRange, b: TimeRange) =>
  Math.min(a.endNs, b.endNs) - Math.max(a.startNs, b.startNs);

const covers = (outer: TimeRange, inner: TimeRange) =>
  outer.startNs <= inner.startNs && outer.endNs >= inner.endNs;

const usable = computed(() => answers.value.filter((answer) => answer.trace === traceId.value));

function exactTile(lane: Lane): Tile | undefined {
  const { cellNs } = windowFor(viewport.value);
  for (const answer of usable.value) {
    const tile = answer.edition === edition.value ? answer.tiles.get(lane.id) : undefined;
    if (tile?.window.cellNs === cellNs && covers(tile.window, viewport.value)) return tile;
  }
  return undefined;
}

/** The right one, or else the newest that shows any of the view. */
export function tileOf(lane: Lane): Tile | undefined {
  return (
    exactTile(lane) ??
    usable.value
      .map(({ tiles }) => tiles.get(lane.id))
      .find((tile) => tile && overlapOf(tile.window, viewport.value) > 0)
  );
}

const missing = computed(() => {
  if (!canvasSize.value.widthPx) return [];
  const bottomPx = scrollPx.value + canvasSize.value.heightPx + SCROLL_MARGIN_PX;
  const near = tracksBetween(tracks.value, scrollPx.value - SCROLL_MARGIN_PX, bottomPx);
  const lanes = new Set([...lossLanes.value, ...near.flatMap(({ lane }) => lane ?? [])]);
  return [...lanes].filter((lane) => !exactTile(lane)).slice(0, LANE_LIMIT);
});

export const isComplete = computed(() => missing.value.length === 0);

async function load(id: number, lanes: readonly Lane[], window: Window): Promise<void> {
  const request = new AbortController();
  const asked = { trace: id, edition: edition.value };
  const query = {
    ...toBetween(window),
    cell: window.cellNs,
    lanes: lanes.map((lane) => lane.id).join(),
  };
  pending.value = { window, request };
  try {
    const tiles = tilesOf(await getTiles(id, query, request.signal), window);
    const kept = usable.value.slice(0, isGrowing.value ? 1 : ANSWERS_KEPT - 1);
    answers.value = [{ ...asked, tiles }, ...kept];
    tilesProblem.value = undefined;
  } catch (error) {
    if (!request.signal.aborted && id === traceId.value) {
      tilesProblem.value = reasonOf(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  pending.value = undefined;
}

export function keepTilesLoaded(): () => void {
  return effect(() => {
    if (pending.value) {
      if (overlapOf(pending.value.window, viewport.value) <= 0) pending.value.request.abort();
    } else if (traceId.value !== undefined && missing.value.length) {
      void load(traceId.value, missing.value, windowFor(viewport.value));
    }
  });
}

/** Which part of the trace is on screen, and how it is arranged and coloured. */
import { batch, computed, signal } from '@preact/signals';
import {
  HEADING_HEIGHT_PX,
  type Move,
  type Track,
  bottomOf,
  layOut,
  peersOf,
  tracksOnScreen,
} from '../model/tracks';
import { type TimeRange, Viewport, confined, lengthOf, shifted, zoomed } from '../model/viewport';
import { type Mask, Palette } from '../render/palette';
import { theme } from './shell';
import { groups, isLive, trace } from './traces';

export const FOLLOWED_NS = 5e9;
const LEAST_TRACE_NS = 1000;

/** Undefined for the whole trace. */
export const chosenRange = signal<TimeRange | undefined>(undefined);
/** How much of a live trace's end to keep in view; undefined once the user looks elsewhere. */
export const followedNs = signal<number | undefined>(FOLLOWED_NS);
export const moves = signal<readonly Move[]>([]);
export const toggled = signal<readonly string[]>([]);
export const laneFilter = signal('');
export const onlyThreads = signal<ReadonlySet<number> | undefined>(undefined);
export const searchText = signal('');
export const masks = signal<readonly Mask[]>([]);
export const scrollPx = signal(0);
export const canvasSize = signal({ widthPx: 0, heightPx: 0 });
/** The track that the keys act on. */
export const cursorKey = signal<string | undefined>(undefined);
export const dragTool = signal<'zoom' | 'select' | 'pan'>('zoom');

export const isFollowing = computed(() => isLive.value && followedNs.value !== undefined);

export const wholeRange = computed<TimeRange>(() => {
  const endNs = Math.max(LEAST_TRACE_NS, trace.value?.end ?? 0);
  return { startNs: 0, endNs: isLive.value ? Math.max(endNs, followedNs.value ?? 0) : endNs };
});

export const range = computed<TimeRange>(() => {
  const whole = wholeRange.value;
  if (isFollowing.value) return { ...whole, startNs: whole.endNs - (followedNs.value ?? 0) };
  return chosenRange.value ?? whole;
});

export const viewport = computed(() => new Viewport(range.value, canvasSize.value.widthPx));
export const palette = computed(() => new Palette(theme.value, masks.value, searchText.value));
export const tracks = computed(() =>
  layOut(groups.value ?? [], {
    moves: moves.value,
    toggled: toggled.value,
    filter: laneFilter.value,
    threads: onlyThreads.value,
  }),
);
export const headings = computed(() => tracks.value.filter(({ lane }) => !lane));
export const visibleTracks = computed(() =>
  tracksOnScreen(tracks.value, scrollPx.value, canvasSize.value.heightPx),
);
export const cursorTrack = computed(() => tracks.value.find(({ key }) => key === cursorKey.value));
export const lossLanes = computed(
  () => groups.value?.filter(({ kind }) => kind === 'loss').flatMap(({ lanes }) => lanes) ?? [],
);

/** With no range, the whole trace, however far it grows. */
export function show(wanted?: TimeRange): void {
  const chosen = wanted && confined(wanted, wholeRange.value);
  batch(() => {
    chosenRange.value = chosen;
    followedNs.value = undefined;
  });
}

export function setFollowing(follows: boolean): void {
  if (follows === isFollowing.value) return;
  if (!follows) return show(range.value);
  const lengthNs = chosenRange.value ? lengthOf(chosenRange.value) : FOLLOWED_NS;
  batch(() => {
    followedNs.value = lengthNs;
    chosenRange.value = undefined;
  });
}

export function zoom(
  factor: number,
  anchorNs = (range.value.startNs + range.value.endNs) / 2,
): void {
  const wanted = zoomed(range.value, factor, anchorNs);
  if (!isFollowing.value) return show(wanted);
  followedNs.value = Math.min(lengthOf(wanted), Math.max(FOLLOWED_NS, trace.value?.end ?? 0));
}

export const pan = (byPx: number): void =>
  show(shifted(range.value, byPx * viewport.value.nsPerPx));

/** An instant has no length to go by, so it comes to the middle of a closer view. */
export function zoomTo(target: TimeRange): void {
  const marginNs = lengthOf(target) / 10 || lengthOf(range.value) / 20;
  show({ startNs: target.startNs - marginNs, endNs: target.endNs + marginNs });
}

/** Pans only if the moment is off screen. */
export function revealTime(timeNs: number): void {
  const { startNs, endNs } = range.value;
  if (timeNs >= startNs && timeNs <= endNs) setFollowing(false);
  else show(shifted(range.value, timeNs - (startNs + endNs) / 2));
}

export function scrollTo(topPx: number): void {
  const mostPx = bottomOf(tracks.value.at(-1)) - canvasSize.value.heightPx;
  scrollPx.value = Math.round(Math.max(0, Math.min(topPx, mostPx)));
}

export function moveCursorTo(track: Track | undefined): void {
  if (!track) return;
  cursorKey.value = track.key;
  const leastPx = bottomOf(track) - canvasSize.value.heightPx;
  const mostPx = track.topPx - (track.lane ? HEADING_HEIGHT_PX : 0);
  scrollTo(Math.min(mostPx, Math.max(scrollPx.value, leastPx)));
}

/** A click opens the lower pane, which must not cover what was clicked. */
export function resizeCanvas(size: typeof canvasSize.value): void {
  const track = cursorTrack.value;
  const wasShown = !!track && track.topPx > scrollPx.value && visibleTracks.value.includes(track);
  canvasSize.value = size;
  if (wasShown) moveCursorTo(track);
}

/** Brings the next or previous instrument, process or other group to the top. */
export function stepGroup(step: 1 | -1): void {
  const from =
    visibleTracks.value.find(({ key }) => key === cursorKey.value) ?? visibleTracks.value[0];
  const to = headings.value[headings.value.findIndex(({ group }) => group === from?.group) + step];
  if (!to) return;
  cursorKey.value = to.key;
  scrollTo(to.topPx);
}

export function setFolded(some: readonly Track[], isFolded: boolean): void {
  const keys = new Set(toggled.value);
  for (const { key, isFolded: wasFolded } of some)
    if (wasFolded === !isFolded && !keys.delete(key)) keys.add(key);
  toggled.value = [...keys];
}

export function moveTrack({ key }: Track, onto: Track | undefined): void {
  if (!onto) return;
  moves.value = [...moves.value, [key, onto.key]];
  moveCursorTo(tracks.value.find((track) => track.key === key));
}

export function neighbourOf(track: Track, step: 1 | -1): Track | undefined {
  const peers = peersOf(tracks.value, track);
  return peers[peers.findIndex(({ key }) => key === track.key) + step];
}

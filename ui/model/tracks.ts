/** The timeline from top to bottom: which headings and lanes show, in what order, and how tall. */
import type { Display, Group, Lane } from '../api/traces';
import { includesText } from './format';

export const SLICE_HEIGHT_PX = 18;
export const LANE_PADDING_PX = 2;
export const HEADING_HEIGHT_PX = 26;

const STRIP_HEIGHTS_PX: Record<Display, number> = {
  slices: SLICE_HEIGHT_PX,
  states: 16,
  marks: 16,
  loss: 18,
  bars: 30,
  stacks: 32,
  plot: 44,
};

const TALL_STRIP_HEIGHTS_PX: Partial<Record<Display, number>> = {
  bars: 120,
  stacks: 12 * SLICE_HEIGHT_PX,
  plot: 120,
};
const THIN_BAND_PX = 4;

const KIND_NAMES: Partial<Record<string, string>> = {
  states: 'state',
  calls: 'system calls',
  spans: 'spans',
  functions: 'functions',
  async: 'async spans',
  events: 'events',
  counter: 'counter',
};

export interface Track {
  readonly key: string;
  readonly group: Group;
  /** None for the group's heading. */
  readonly lane?: Lane;
  /** A group shows only its heading, or a lane that can be tall is not. Else undefined. */
  readonly isFolded?: boolean;
  /** It belongs to the same thread as the track above. */
  readonly continues: boolean;
  readonly topPx: number;
  readonly heightPx: number;
}

/** The first takes the place of the second. Unlike a whole order, a few moves fit in a URL. */
export type Move = readonly [key: string, onto: string];

export interface Arrangement {
  readonly moves: readonly Move[];
  /** The groups and lanes that the user has folded or unfolded. */
  readonly toggled: readonly string[];
  readonly filter: string;
  /** Only the lanes of these, by id. */
  readonly threads?: ReadonlySet<number>;
}

export const groupKey = (group: Group): string => `g${group.id}`;
const laneKey = (lane: Lane): string => `l${lane.id}`;
export const kindName = (lane: Lane): string => KIND_NAMES[lane.kind] ?? '';

function reordered<T>(
  items: readonly T[],
  keyOf: (item: T) => string,
  moves: readonly Move[],
): T[] {
  const result = [...items];
  const indexOf = (key: string) => result.findIndex((item) => keyOf(item) === key);
  for (const [key, onto] of moves) {
    const [from, to] = [indexOf(key), indexOf(onto)];
    if (from >= 0 && to >= 0) result.splice(to, 0, ...result.splice(from, 1));
  }
  return result;
}

function sizeOf({ display, rows }: Lane, isToggled: boolean): Pick<Track, 'isFolded' | 'heightPx'> {
  const tallPx = TALL_STRIP_HEIGHTS_PX[display];
  const strips = display === 'slices' ? Math.max(1, rows) : 1;
  const stripPx = isToggled && tallPx ? tallPx : STRIP_HEIGHTS_PX[display];
  return {
    isFolded: tallPx === undefined ? undefined : !isToggled,
    heightPx: strips * stripPx + 2 * LANE_PADDING_PX,
  };
}

/** Stacked bars have a band for each function, callers below. A deep stack keeps its innermost. */
export class Bands {
  readonly heightPx: number;
  readonly count: number;

  constructor(stripPx: number) {
    this.heightPx = stripPx === TALL_STRIP_HEIGHTS_PX.stacks ? SLICE_HEIGHT_PX : THIN_BAND_PX;
    this.count = stripPx / this.heightPx;
  }

  /** Counted from the outermost of a stack of `depth`. Band 0 is the lowest. */
  frameIn(band: number, depth: number): number {
    return band + Math.max(0, depth - this.count);
  }
}

/** Every word of the filter must be somewhere in a lane's names. No filter hides loss. */
function passes(group: Group, lane: Lane, { filter, threads }: Arrangement): boolean {
  if (group.kind === 'loss') return true;
  if (threads && (group.kind === 'instrument' || !threads.has(lane.tid ?? -1))) return false;
  const names = `${group.name} ${group.pid ?? ''} ${group.host ?? ''} ${lane.name} ${kindName(lane)}`;
  return filter.split(/\s+/).every((word) => includesText(names, word));
}

export function layOut(groups: readonly Group[], arrangement: Arrangement): Track[] {
  const { moves, toggled, filter } = arrangement;
  const tracks: Track[] = [];
  let topPx = 0;
  const add = (track: Omit<Track, 'continues' | 'topPx'>) => {
    const [lane, above] = [track.lane, tracks.at(-1)?.lane];
    const continues =
      lane?.tid !== undefined && lane.tid === above?.tid && lane.name === above.name;
    tracks.push({ ...track, topPx, continues });
    topPx += track.heightPx;
  };
  // Beside processes, the other threads are bystanders.
  const hasProcesses = groups.some(({ kind }) => kind === 'process');
  for (const group of reordered(groups, groupKey, moves)) {
    const lanes = group.lanes.filter((lane) => passes(group, lane, arrangement));
    if (!lanes.length) continue;
    const startsFolded = group.kind === 'other' && hasProcesses && !filter;
    const isFolded = startsFolded !== toggled.includes(groupKey(group));
    add({ key: groupKey(group), group, isFolded, heightPx: HEADING_HEIGHT_PX });
    if (isFolded) continue;
    for (const lane of reordered(lanes, laneKey, moves))
      add({ key: laneKey(lane), group, lane, ...sizeOf(lane, toggled.includes(laneKey(lane))) });
  }
  return tracks;
}

export const bottomOf = (track?: Track): number => (track ? track.topPx + track.heightPx : 0);

export const tracksBetween = (tracks: readonly Track[], topPx: number, bottomPx: number): Track[] =>
  tracks.filter((track) => track.topPx < bottomPx && bottomOf(track) > topPx);

/** A group's heading stays at the top, over its lanes, until the next one pushes it out. */
export function tracksOnScreen(tracks: readonly Track[], topPx: number, heightPx: number): Track[] {
  const shown = tracksBetween(tracks, topPx, topPx + heightPx);
  const heading = tracks.find(({ group }) => group === shown[0]?.group);
  if (!heading) return shown;
  const endPx = bottomOf(shown.findLast(({ group }) => group === heading.group));
  const pinned = { ...heading, topPx: Math.min(topPx, endPx - HEADING_HEIGHT_PX) };
  return [pinned, ...shown.filter((track) => track !== heading)];
}

/** Those that `track` can change places with: the headings, or the lanes of its group. */
export const peersOf = (tracks: readonly Track[], track: Track): Track[] =>
  tracks.filter((other) => (track.lane ? other.lane && other.group === track.group : !other.lane));

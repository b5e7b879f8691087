/** What the drawer describes: one item or event, a range, and a place in the source. */
import { batch, computed, signal } from '@preact/signals';
import * as api from '../api/traces';
import { toBetween } from '../model/tile';
import type { TimeRange } from '../model/viewport';
import type { Marker } from '../render/scene';
import { notify } from './notices';
import { follow, settle, valueOf } from './resource';
import { tab } from './shell';
import { traceId } from './traces';
import { moveCursorTo, revealTime, setFollowing, tracks } from './view';

export type Picked = { readonly query: api.ItemQuery } | { readonly event: api.TraceEvent };

export interface Details extends api.Moment {
  readonly at: number;
  /** None for an event from the table or the search. */
  readonly item?: api.Item;
  readonly events: readonly api.TraceEvent[];
  readonly stack?: api.Stack;
}

export const picked = signal<Picked | undefined>(undefined);
export const details = follow<Details>(() => {
  const [trace, pick] = [traceId.value, picked.value];
  return trace === undefined || !pick ? undefined : (signal) => describe(trace, pick, signal);
});
export const selectedRange = signal<TimeRange | undefined>(undefined);
export const sourcePlace = signal<{ frame: api.Frame; stack: readonly api.Frame[] } | undefined>(
  undefined,
);

/** What the flame graph, the reports and the event table cover. Empty for the whole trace. */
export const scope = computed<api.Between>(() =>
  selectedRange.value ? toBetween(selectedRange.value) : {},
);

export const marker = computed<Marker | undefined>(() => {
  const { at, item } = (details.value && valueOf(details.value)) ?? {};
  if (at === undefined) return undefined;
  return { startNs: at, endNs: at + (item?.length ?? 0), lane: item?.lane, row: item?.row };
});

async function describe(trace: number, pick: Picked, signal: AbortSignal): Promise<Details> {
  if ('query' in pick) {
    const answer = await api.getItem(trace, pick.query, signal);
    if (!answer.item) throw new Error('The trace has nothing at that place.');
    const { at, events, stack } = answer.item;
    return { ...answer, at, events, stack };
  }
  const { at, stack } = pick.event;
  return {
    ...(await api.getMoment(trace, { at }, signal)),
    ...(stack === undefined ? {} : await api.getStack(trace, { stack }, signal)),
    at,
    events: [pick.event],
  };
}

export function selectItem(query: api.ItemQuery): void {
  batch(() => {
    setFollowing(false);
    picked.value = { query };
    tab.value = 'details';
  });
}

export function revealItem({ lane, row, at }: api.Placed): void {
  selectItem({ lane, row, from: at, to: at + 1 });
  moveCursorTo(tracks.value.find((track) => track.lane?.id === lane));
}

export function revealEvent(event: api.TraceEvent): void {
  batch(() => {
    picked.value = { event };
    revealTime(event.at);
    moveCursorTo(
      tracks.value.findLast(({ lane }) => lane?.tid !== undefined && lane.tid === event.tid),
    );
  });
}

export function selectRange(range: TimeRange): void {
  batch(() => {
    setFollowing(false);
    selectedRange.value = range;
    if (!['events', 'reports', 'compare'].includes(tab.value ?? '')) tab.value = 'flame';
  });
}

export function clearSelection(): void {
  batch(() => (picked.value = selectedRange.value = undefined));
}

/**
 * Of the frame that has `callers`, or the innermost. If its source is not at hand, as the C
 * library's seldom is, then of the nearest caller's that is.
 */
export async function showSourceOf(query: api.ItemQuery, callers = Infinity): Promise<void> {
  const trace = traceId.value;
  if (trace === undefined) return;
  const { item } = await api.getItem(trace, query);
  const stack = item?.stack?.frames ?? [];
  const frames = stack.slice(-callers - 1);
  for (const frame of frames)
    if (frame.file && valueOf(await settle(api.getSource(trace, { file: frame.file }))))
      return showSource(frame, stack);
  if (frames[0]) showSource(frames[0], stack);
}

export function showSource(frame: api.Frame, stack: readonly api.Frame[] = []): void {
  if (!frame.file) return notify('info', `The trace has no source line for ${frame.function}.`);
  sourcePlace.value = { frame, stack };
  tab.value = 'source';
}

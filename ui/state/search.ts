import { signal } from '@preact/signals';
import { type EventQuery, type TraceEvent, getEvents } from '../api/traces';
import { marker, revealEvent } from './selection';
import { tab } from './shell';
import { traceId } from './traces';
import { range, searchText } from './view';

export const searchState = signal<'idle' | 'searching' | 'exhausted'>('idle');

let running = new AbortController();

searchText.subscribe(() => {
  running.abort();
  searchState.value = 'idle';
});

async function firstMatch(trace: number, query: EventQuery, signal: AbortSignal) {
  let cursor: string | undefined;
  let match: TraceEvent | undefined;
  do
    ({
      events: [match],
      next: cursor,
    } = await getEvents(trace, { ...query, cursor }, signal));
  while (!match && cursor);
  return match;
}

/** Selects the nearest match beyond the selection, or in the view; at an end it wraps around. */
export async function findNext(step: 1 | -1): Promise<void> {
  const [trace, text] = [traceId.value, searchText.value.trim()];
  if (trace === undefined || !text) return;
  running.abort();
  const { signal } = (running = new AbortController());
  const atNs = Math.floor(
    marker.value?.startNs ?? (step > 0 ? range.value.startNs - 1 : range.value.endNs),
  );
  const anywhere: EventQuery = { text, limit: 1, backward: step < 0 ? 1 : undefined };
  const beyond = { ...anywhere, ...(step > 0 ? { from: atNs + 1 } : { to: atNs }) };
  searchState.value = 'searching';
  try {
    const match =
      (await firstMatch(trace, beyond, signal)) ?? (await firstMatch(trace, anywhere, signal));
    searchState.value = match ? 'idle' : 'exhausted';
    if (!match) return;
    revealEvent(match);
    tab.value = 'details';
  } catch (error) {
    if (signal.aborted) return;
    searchState.value = 'idle';
    throw error;
  }
}

/** An answer of `why` as things to draw: which thread had the span when, and whom it waited for. */
import type { Explained, OfThread, Part, Stretch } from '../api/why';
import { type Track, bottomOf } from './tracks';
import type { TimeRange } from './viewport';

/** Of the span. Smaller parts are neither listed nor drawn. */
export const SHOWN_SHARE = 0.01;

export interface Segment extends TimeRange {
  readonly tid: number;
}

export interface Cause extends Segment {
  readonly waiterTid: number;
  readonly text: string;
}

export interface Chain extends TimeRange {
  readonly segments: readonly Segment[];
  readonly causes: readonly Cause[];
}

const tidOf = ({ vtid, tid }: OfThread): number => vtid ?? tid ?? 0;

export const rangeOf = (atNs: number, { offset_ns, duration_ns }: Stretch): TimeRange => ({
  startNs: atNs + offset_ns,
  endNs: atNs + offset_ns + duration_ns,
});

export function chainOf({ at, why }: Explained): Chain {
  const causesOf = (wait: Part): Cause[] =>
    wait.parts
      .filter(({ duration_ns }) => duration_ns >= SHOWN_SHARE * why.duration_ns)
      .flatMap((part) => {
        const doing = part.parts[0]?.text;
        const role = part.kind === 'held' ? `holds ${wait.lock ?? ''}` : 'wakes it';
        const stretches = ['held', 'woken'].includes(part.kind) ? part.stretches : [];
        const own = stretches.map((stretch) => ({
          ...rangeOf(at, stretch),
          tid: tidOf(part),
          waiterTid: tidOf(wait),
          text: doing ? `${role}: ${doing}` : role,
        }));
        return [...own, ...causesOf(part)];
      });
  return {
    startNs: at,
    endNs: at + why.duration_ns,
    segments: why.threads.map((segment) => ({ ...rangeOf(at, segment), tid: tidOf(segment) })),
    causes: why.parts.flatMap(causesOf),
  };
}

export const threadsOf = ({ segments, causes }: Chain): Set<number> =>
  new Set([...segments, ...causes].map(({ tid }) => tid));

export interface Band {
  readonly topPx: number;
  readonly bottomPx: number;
}

/** Where each thread's own lanes are. If the user has moved them apart, the first that adjoin. */
export function bandsOf(tracks: readonly Track[]): Map<number, Band> {
  const bands = new Map<number, Band>();
  for (const track of tracks) {
    const tid = track.group.kind === 'instrument' ? undefined : track.lane?.tid;
    if (tid === undefined) continue;
    const band = bands.get(tid);
    if (!band || band.bottomPx === track.topPx)
      bands.set(tid, { topPx: band?.topPx ?? track.topPx, bottomPx: bottomOf(track) });
  }
  return bands;
}

/** docs/why.md describes these. */
import { type Between, route } from './traces';

export interface ListedSpan {
  readonly id: string;
  readonly at: number;
  readonly length: number;
}

/** From the span's beginning. */
export interface Stretch {
  readonly offset_ns: number;
  readonly duration_ns: number;
}

export interface OfThread {
  readonly thread: string | null;
  readonly tid: number | null;
  readonly vtid: number | null;
}

export interface Part extends OfThread {
  readonly kind: string;
  readonly duration_ns: number;
  readonly text: string;
  readonly lock: string | null;
  readonly stack: readonly {
    readonly function: string;
    readonly file: string | null;
    readonly line: number | null;
    readonly binary: string | null;
    readonly is_inlined: boolean;
  }[];
  readonly stretches: readonly Stretch[];
  readonly parts: readonly Part[];
}

export interface Why {
  readonly name: string;
  readonly id: string;
  readonly fields_text: string | null;
  readonly duration_ns: number;
  readonly count: number;
  readonly p50_ns: number;
  readonly notes: readonly string[];
  readonly missing: readonly { readonly text: string }[];
  readonly record: string | null;
  readonly threads: readonly (Stretch & OfThread)[];
  readonly parts: readonly Part[];
}

export interface Explained {
  readonly at: number;
  readonly why: Why;
}

export interface SpanList {
  readonly count: number;
  readonly spans: readonly ListedSpan[];
}

export const getSpans = route<Between & { name: string; least: string; below: string }, SpanList>(
  'spans',
);
export const getWhy = route<{ name: string; id: string; at: number }, Explained>('why');

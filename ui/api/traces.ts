import { type OnProgress, type Query, request, requestWithProgress } from './http';

export interface Trace {
  readonly id: number;
  readonly path: string;
  readonly name: string;
  readonly state: 'waiting' | 'reading' | 'live' | 'ready' | 'failed';
  readonly error?: string;
  readonly progress: number;
  readonly origin_ns: string;
  readonly end: number;
  readonly read_to: number;
  readonly events: number;
  readonly discarded: number;
  readonly activity?: { readonly cell: number; readonly counts: readonly number[] };
  readonly lanes_version: number;
  readonly reports: readonly string[];
  readonly warnings: readonly string[];
}

export interface Scale {
  readonly name: string;
  readonly color?: string;
  readonly low: number;
  readonly high: number;
  readonly top?: number;
}

export type Display = 'states' | 'slices' | 'marks' | 'bars' | 'stacks' | 'plot' | 'loss';

export interface Lane {
  readonly id: number;
  readonly kind: string;
  readonly display: Display;
  readonly name: string;
  readonly tid?: number;
  readonly rows: number;
  readonly count: number;
  readonly stacked?: boolean;
  readonly has_stacks?: boolean;
  readonly scales?: readonly Scale[];
}

export interface Group {
  readonly id: number;
  readonly kind: 'loss' | 'instrument' | 'cpus' | 'process' | 'other';
  readonly name: string;
  readonly pid?: number;
  /** If the trace has several. */
  readonly host?: string;
  readonly instrument?: string;
  readonly lanes: readonly Lane[];
}

export interface Label {
  readonly name: string;
  readonly detail?: string;
  readonly doubt?: string;
  readonly frames?: readonly string[];
}

export type Columns = Readonly<Record<'at' | 'count' | 'label', readonly number[]>> &
  Partial<Record<'length' | 'busy' | 'high' | 'low' | 'last', readonly number[]>>;

export interface Tiles {
  readonly lanes: readonly { readonly id: number; readonly rows: readonly Columns[] }[];
  readonly labels: readonly Label[];
}

export interface Field {
  readonly name: string;
  readonly title?: string;
  readonly text: string;
}

export interface TraceEvent {
  readonly at: number;
  readonly name: string;
  readonly title?: string;
  readonly cpu?: number;
  readonly pid?: number;
  readonly tid?: number;
  readonly thread?: string;
  readonly fields: readonly Field[];
  readonly context: readonly Field[];
  readonly stack?: string;
}

export interface Frame {
  readonly function: string;
  readonly binary?: string;
  readonly file?: string;
  readonly line?: number;
  readonly inlined?: boolean;
}

export interface Stack {
  readonly cut: boolean;
  readonly frames: readonly Frame[];
}

export interface Placed {
  readonly lane: number;
  readonly row: number;
  readonly at: number;
  readonly length?: number;
  readonly label: Label;
}

export interface Item extends Placed {
  readonly value?: number;
  readonly events: readonly TraceEvent[];
  readonly stack?: Stack;
}

export interface Moment {
  readonly meanwhile: readonly Placed[];
  readonly before: readonly TraceEvent[];
  readonly after: readonly TraceEvent[];
}

export interface FlameNode {
  readonly parent: number;
  readonly name: string;
  readonly total: number;
  readonly self: number;
  readonly file?: string;
  readonly line?: number;
}

export interface Flame {
  readonly unit: 'samples' | 'ns';
  readonly nodes: readonly FlameNode[];
  readonly pruned: boolean;
  readonly untimed: boolean;
}

export interface EventPage {
  readonly events: readonly TraceEvent[];
  readonly next?: string;
  readonly reached: number;
}

export type Between = Readonly<{ from?: number; to?: number }>;
export type ItemQuery = Readonly<{ lane: number; row: number; from: number; to: number }>;
export type EventQuery = Between &
  Readonly<{ text?: string; event?: string; filter?: string; tid?: number }> &
  Readonly<{ limit?: number; backward?: 1; cursor?: string }>;

export const listTraces = () => request<{ traces: Trace[] }>('GET', 'traces');
export const openTrace = (path: string) => request<Trace>('POST', 'traces', { body: { path } });
export const closeTrace = (id: number) => request('DELETE', `traces/${id}`);

type Route<Parameters, Answer> = (
  trace: number,
  query: Parameters,
  signal?: AbortSignal,
  onProgress?: OnProgress,
) => Promise<Answer>;

export function route<Parameters extends Query, Answer>(name: string): Route<Parameters, Answer> {
  return (trace, query, signal, onProgress) =>
    requestWithProgress('GET', `traces/${trace}/${name}`, { query, signal }, onProgress);
}

export const getLanes = route<Record<string, never>, { version: number; groups: Group[] }>('lanes');
export const getTiles = route<Between & { lanes: string; cell: number }, Tiles>('tiles');
export const getItem = route<ItemQuery, { item: null } | ({ item: Item } & Moment)>('item');
export const getMoment = route<{ at: number }, Moment>('item');
export const getStack = route<{ stack: string }, { stack: Stack }>('item');
export const getEvents = route<EventQuery, EventPage>('events');
export const getSource = route<{ file: string }, { text: string }>('source');
export const getFlame = route<Between & { lanes?: string }, Flame>('flame');

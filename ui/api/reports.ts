import { request } from './http';
import { type Between, route } from './traces';

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

export type Unit = 'ns' | 'bytes' | 'count';

export interface Column {
  readonly key: string;
  /** One with none is not for people. */
  readonly title?: string;
  readonly type:
    | 'text'
    | 'source'
    | 'binary'
    | 'number'
    | 'id'
    | 'time'
    | 'flag'
    | 'stack'
    | 'histogram'
    | 'fields'
    | 'object'
    | 'table';
  readonly unit?: Unit;
  readonly same_as?: string;
  readonly columns?: readonly Column[];
}

export interface ReportKind {
  readonly name: string;
  readonly title: string;
  /** What a comparison can go by, the usual one first. */
  readonly figures: readonly { name: string; title: string; is_sum: boolean }[];
}

export const listReports = (signal: AbortSignal) =>
  request<{ reports: ReportKind[] }>('GET', 'reports', { signal });

export const getReport = route<
  Between & { kind: string; tid?: number },
  { report: Json; columns: Column[]; notes: string[] }
>('report');

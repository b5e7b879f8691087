import { type OnProgress, requestWithProgress } from './http';

/** An integer that a number cannot hold comes as its digits. */
export type Cell = null | number | string | { readonly integer: string };

export interface Answer {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
  readonly cut: boolean;
  readonly notes: readonly string[];
}

export const runQuery = (
  trace: number,
  query: string,
  signal: AbortSignal,
  onProgress: OnProgress,
) =>
  requestWithProgress<Answer>(
    'POST',
    `traces/${trace}/query`,
    { body: { query }, signal },
    onProgress,
  );

/** The query pane's text and answer, which outlast a look at another pane. */
import { batch, effect, signal } from '@preact/signals';
import { type Answer, type Cell, runQuery } from '../api/query';
import { type RowPlace, exactText } from '../model/query';
import { LOADING, type Resource, settle } from './resource';
import { revealEvent, selectedRange } from './selection';
import { traceId } from './traces';
import { zoomTo } from './view';

export const EXAMPLES: Readonly<Record<string, string>> = {
  'Events by name':
    'SELECT name, count(*) AS events, min(ts) AS first_ts\nFROM events GROUP BY name ORDER BY events DESC',
  'Slowest spans':
    'SELECT ts, duration_ns, name, thread, tid, fields\nFROM spans ORDER BY duration_ns DESC LIMIT 100',
  'Slowest system calls':
    'SELECT ts, duration_ns, name, thread, tid, file, error\nFROM syscalls ORDER BY duration_ns DESC LIMIT 100',
  'Longest waits for a CPU':
    "SELECT ts, duration_ns, thread, tid, waker\nFROM thread_states WHERE state = 'runnable'\nORDER BY duration_ns DESC LIMIT 100",
  'Hottest lines':
    'SELECT function, file, line, sum(period_ns) AS cpu_ns\nFROM samples JOIN stacks USING (stack)\nGROUP BY 1, 2, 3 ORDER BY cpu_ns DESC LIMIT 100',
  'List the tables': '.tables',
  "List a table's columns": '.columns syscalls',
};

export const queryText = signal(Object.values(EXAMPLES)[0] ?? '');
export const answer = signal<Resource<Answer> | undefined>(undefined);
export const chosenRow = signal<readonly Cell[] | undefined>(undefined);

let running: AbortController | undefined;

export function stopQuery(): void {
  running?.abort();
  answer.value = undefined;
}

effect(() => (traceId.value === undefined ? undefined : stopQuery));

export function startQuery(trace: number): void {
  stopQuery();
  const { signal } = (running = new AbortController());
  answer.value = LOADING;
  const show = (progress: number) => {
    if (!signal.aborted) answer.value = { ...LOADING, progress };
  };
  void settle(runQuery(trace, queryText.value.trim(), signal, show)).then((resource) => {
    if (!signal.aborted) answer.value = resource;
  });
}

/** The row becomes what Details describes, and its duration the selected range. */
export function jumpTo(columns: readonly string[], row: readonly Cell[], place: RowPlace): void {
  const fields = columns.map((name, i) => ({ name, text: exactText(row[i] ?? null) }));
  const name = fields.find((field) => field.name === 'name')?.text ?? 'Row of the query';
  const range = { startNs: place.atNs, endNs: place.atNs + (place.lengthNs ?? 0) };
  batch(() => {
    chosenRow.value = row;
    selectedRange.value = place.lengthNs ? range : undefined;
    if (place.lengthNs) zoomTo(range);
    revealEvent({ at: place.atNs, name, tid: place.tid, fields, context: [] });
  });
}

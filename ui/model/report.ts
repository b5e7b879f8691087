/** Reports are drawn from their JSON alone: the end of a key gives the unit of its value. */
import type { Json, JsonObject } from '../api/traces';
import { formatBytes, formatDuration, formatValue } from './format';

const TITLES = new Map([
  ['p50', 'Median'],
  ['p99', 'p99'],
  ['io', 'I/O'],
  ['pid', 'PID'],
  ['tid', 'TID'],
  ['vpid', 'PID in container'],
  ['vtid', 'TID in container'],
  ['cpu_wait', 'CPU wait'],
  ['ret', 'Result'],
  ['across_loss', 'Across lost events'],
  ['unmatched_begins', 'With no end'],
  ['unmatched_ends', 'With no beginning'],
]);

const IDENTIFIER = /^(v?[pt]id|fd|id|line|ret)$/;

export const isObject = (value: Json | undefined): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isList = (value: Json | undefined): value is readonly Json[] => Array.isArray(value);

export const isScalar = (value: Json | undefined): value is string | number | boolean =>
  value !== undefined && typeof value !== 'object';

export function titleOf(key: string): string {
  const stem = key.replace(/_ns$/, '').replace(/^is_/, '');
  return (
    TITLES.get(stem) ?? stem.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase())
  );
}

export function textOf(key: string, value: Json | undefined): string {
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (typeof value !== 'number') return typeof value === 'string' ? value : '';
  if (IDENTIFIER.test(key)) return String(value);
  if (key.endsWith('_ns')) return formatDuration(value);
  return /(^|_)bytes($|_)/.test(key) ? formatBytes(value) : formatValue(value);
}

/** The keys with a plain value that tells something in some row. */
export function columnsOf(rows: readonly JsonObject[]): string[] {
  const tells = (row: JsonObject, key: string) => {
    const isRepeat = /^v[pt]id$/.test(key) && row[key] === row[key.slice(1)];
    return isScalar(row[key]) && !!row[key] && !isRepeat && key !== 'pid_ns';
  };
  const keys = new Set(rows.flatMap((row) => Object.keys(row)));
  const columns = [...keys].filter((key) => rows.some((row) => tells(row, key)));
  if (!keys.has('function')) return columns;
  // Where a function lies matters less than its figures. Its line goes with its file.
  const figures = columns.filter((key) => !['file', 'line', 'binary', 'is_inlined'].includes(key));
  return [...figures, ...columns.filter((key) => key === 'file' || key === 'binary')];
}

/** What is left of a row for when it is unfolded. */
export const nestedIn = (row: JsonObject): [string, Json][] =>
  Object.entries(row).filter(
    ([key, value]) => key !== 'histogram' && value && !isScalar(value) && Object.keys(value).length,
  );

/** Numbers go from the greatest, and text from A. */
export function sortedBy(
  rows: readonly JsonObject[],
  key: string,
  isReversed: boolean,
): JsonObject[] {
  const compare = ({ [key]: a }: JsonObject, { [key]: b }: JsonObject) =>
    typeof a === 'string' || typeof b === 'string'
      ? textOf(key, a).localeCompare(textOf(key, b))
      : Number(b ?? 0) - Number(a ?? 0);
  return [...rows].sort((a, b) => (isReversed ? compare(b, a) : compare(a, b)));
}

/** A row's counts by the power of two that their bucket starts at. */
export function histogramOf({ histogram }: JsonObject): Map<number, number> {
  const buckets = isList(histogram) ? histogram.filter(isObject) : [];
  return new Map(
    buckets.map(({ from_ns, count }) => [
      Math.floor(Math.log2(Number(from_ns) || 1)),
      Number(count),
    ]),
  );
}

/** A time by the clock, where other keys in `_ns` are lengths of time. */
export const isMoment = (key: string): boolean => /(^|_)(begin|at)_ns$/.test(key);

/** What the rows of a query mean to the timeline, going by the names of their columns. */
import type { Cell } from '../api/query';
import { formatDuration, formatInstant } from './format';

export interface RowPlace {
  readonly atNs: number;
  readonly lengthNs?: number;
  readonly tid?: number;
}

/** `ts`, `last_ts` or `min(ts)`. */
const TIME_NAME = /^(\w+_)?ts$|^(min|max)\((\w+[._])?ts\)$/i;
const DURATION_NAME = /_ns$|^(min|max|avg|sum|median|percentile)\([\w.]+_ns[,)]/i;

export const isNumeric = (cell: Cell | undefined): boolean =>
  typeof cell === 'number' || (typeof cell === 'object' && cell !== null);

export const exactText = (cell: Cell): string =>
  typeof cell === 'object' ? (cell?.integer ?? '') : String(cell);

function offsetOf(column: string, cell: Cell | undefined, originNs: bigint): number | undefined {
  const isWhole = Number.isInteger(cell) || (typeof cell === 'object' && cell !== null);
  if (!isWhole || !TIME_NAME.test(column)) return undefined;
  const offsetNs = Number(BigInt(exactText(cell as Cell)) - originNs);
  return offsetNs >= 0 ? offsetNs : undefined;
}

export function shownText(column: string, cell: Cell, originNs: bigint): string {
  const offsetNs = offsetOf(column, cell, originNs);
  if (offsetNs !== undefined) return formatInstant(offsetNs);
  return typeof cell === 'number' && cell >= 0 && DURATION_NAME.test(column)
    ? formatDuration(cell)
    : exactText(cell);
}

/** By its first time, and its `duration_ns` and `tid` if it has them. */
export function placeOf(
  columns: readonly string[],
  row: readonly Cell[],
  originNs: bigint,
): RowPlace | undefined {
  const numberIn = (name: string) => {
    const cell = row[columns.findIndex((column) => column.toLowerCase() === name)];
    return typeof cell === 'number' ? cell : undefined;
  };
  const atNs = columns
    .map((column, i) => offsetOf(column, row[i], originNs))
    .find((offsetNs) => offsetNs !== undefined);
  if (atNs === undefined) return undefined;
  return { atNs, lengthNs: numberIn('duration_ns'), tid: numberIn('tid') };
}

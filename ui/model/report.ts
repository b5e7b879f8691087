/** A report is drawn from its rows, and from the columns with which the server describes them. */
import type { Column, Json, JsonObject } from '../api/reports';
import { baseName, formatAmount } from './format';

export const isObject = (value: Json | undefined): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isList = (value: Json | undefined): value is readonly Json[] => Array.isArray(value);

export const rowsIn = (value: Json | undefined): JsonObject[] =>
  isList(value) ? value.filter(isObject) : [];

export const isNumeric = ({ type }: Column): boolean => ['number', 'id', 'time'].includes(type);
const isPlace = ({ type }: Column) => type === 'source' || type === 'binary';
const isNested = ({ type }: Column) => ['stack', 'fields', 'object', 'table'].includes(type);

/** Whether it is shown, in one cell. */
export const isPlain = (column: Column): boolean =>
  !!column.title && !isNested(column) && column.type !== 'histogram';

export function textOf({ type, unit = 'count' }: Column, value: Json | undefined): string {
  if (value === null || value === undefined) return '';
  if (typeof value === 'object') return JSON.stringify(value);
  if (type === 'flag') return value ? 'Yes' : 'No';
  if (type === 'number') return formatAmount(unit, Number(value));
  return type === 'binary' ? baseName(String(value)) : String(value);
}

/** The plain columns that tell something in some row. */
export function shownColumns(columns: readonly Column[], rows: readonly JsonObject[]): Column[] {
  const tells = ({ key, same_as }: Column, row: JsonObject) =>
    !!row[key] && !(same_as && row[key] === row[same_as]);
  const shown = columns.filter(
    (column) => isPlain(column) && rows.some((row) => tells(column, row)),
  );
  // Where a function lies matters less than its figures.
  return [...shown.filter((column) => !isPlace(column)), ...shown.filter(isPlace)];
}

/** The columns of what is left of a row for when it is unfolded. */
export const nestedIn = (columns: readonly Column[], row: JsonObject): Column[] =>
  columns.filter((column) => isNested(column) && Object.keys(row[column.key] ?? {}).length);

/** Numbers go from the greatest, and text from A. */
export function sortedBy(
  rows: readonly JsonObject[],
  column: Column,
  isReversed: boolean,
): JsonObject[] {
  const compare = ({ [column.key]: a }: JsonObject, { [column.key]: b }: JsonObject) =>
    isNumeric(column)
      ? Number(b ?? 0) - Number(a ?? 0)
      : textOf(column, a).localeCompare(textOf(column, b));
  return [...rows].sort((a, b) => (isReversed ? compare(b, a) : compare(a, b)));
}

/** A row's counts by the power of two that their bucket starts at. */
export function histogramOf(columns: readonly Column[], row: JsonObject): Map<number, number> {
  const buckets = rowsIn(row[columns.find(({ type }) => type === 'histogram')?.key ?? '']);
  return new Map(
    buckets.map(({ from_ns, count }) => [
      Math.floor(Math.log2(Number(from_ns) || 1)),
      Number(count),
    ]),
  );
}

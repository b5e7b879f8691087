/** Any part of a report's JSON: a list as a table whose rows unfold, an object as figures. */
import { useState } from 'preact/hooks';
import type { Column, Json, JsonObject } from '../../api/reports';
import type { Frame } from '../../api/traces';
import { counted, formatDuration, formatInstant } from '../../model/format';
import * as report from '../../model/report';
import { trace } from '../../state/traces';
import { zoomTo } from '../../state/view';
import { openBar } from '../../state/why';
import { Icon } from '../kit/icon';
import { Frames, Place } from './stack';

const ROWS_AT_FIRST = 100;

const textIn = (value?: Json) => (typeof value === 'string' ? value : undefined);

/** Reports tell the time by the clock, and the timeline from the start of the trace. */
function Moment({ ns, row }: { ns: number; row: JsonObject }) {
  const startNs = Number(BigInt(ns) - BigInt(trace.peek()?.origin_ns ?? 0));
  const endNs = startNs + Number(row.duration_ns ?? 0);
  return (
    <button
      type="button"
      class="link"
      title="Show on the timeline"
      onClick={() => zoomTo({ startNs, endNs })}
    >
      {formatInstant(startNs).replace(/ \d{3} s$/, ' s')}
    </button>
  );
}

function Value({ column, row }: { column: Column; row: JsonObject }) {
  const value = row[column.key];
  if (column.type === 'time' && typeof value === 'number') return <Moment ns={value} row={row} />;
  if (column.type === 'source' && value) return <Place frame={frameOf(row)} />;
  return <>{report.textOf(column, value)}</>;
}

function Histogram({ row, columns, powers, isOfSpans }: Layout & { row: JsonObject }) {
  const counts = report.histogramOf(columns, row);
  const most = Math.max(...counts.values());
  return (
    <div class="histogram">
      {powers.map((power) => {
        const count = counts.get(power) ?? 0;
        const title = `${count} from ${formatDuration(2 ** power)}`;
        const bar = <i style={{ height: count && 2 + (14 * count) / most }} />;
        if (!isOfSpans || !count)
          return (
            <span key={power} title={title}>
              {bar}
            </span>
          );
        const open = (event: Event) => {
          event.stopPropagation();
          if (typeof row.name === 'string') openBar(row.name, power);
        };
        return (
          <button key={power} type="button" title={`Explain the ${title}`} onClick={open}>
            {bar}
          </button>
        );
      })}
    </div>
  );
}

interface Layout {
  readonly columns: readonly Column[];
  readonly shown: readonly Column[];
  /** The buckets that any row's histogram has. */
  readonly powers: readonly number[];
  /** So a bar leads to them. */
  readonly isOfSpans: boolean;
}

function layoutOf({ key, columns = [] }: Column, rows: readonly JsonObject[]): Layout {
  const used = [...new Set(rows.flatMap((row) => [...report.histogramOf(columns, row).keys()]))];
  const least = Math.min(...used);
  return {
    columns,
    shown: report.shownColumns(columns, rows),
    powers: Array.from({ length: Math.max(...used) - least + 1 }, (_, i) => least + i),
    isOfSpans: key === 'spans',
  };
}

function Row({ row, layout }: { row: JsonObject; layout: Layout }) {
  const { columns, shown, powers } = layout;
  const [isOpen, setOpen] = useState(false);
  const unfolds = report.nestedIn(columns, row).length > 0;
  return (
    <>
      <tr onClick={() => setOpen(unfolds && !isOpen)}>
        <td class="twisty">
          {unfolds && (
            <button type="button" aria-label="Unfold" aria-expanded={isOpen}>
              <Icon name={isOpen ? 'expand' : 'right'} />
            </button>
          )}
        </td>
        {shown.map((column) => (
          <td
            key={column.key}
            class={report.isNumeric(column) ? 'number' : 'text'}
            title={report.isNumeric(column) ? undefined : textIn(row[column.key])}
          >
            <Value column={column} row={row} />
          </td>
        ))}
        <td>{powers.length > 0 && <Histogram row={row} {...layout} />}</td>
      </tr>
      {isOpen && (
        <tr class="unfolded">
          <td colSpan={shown.length + 2}>
            <Nested columns={columns} object={row} />
          </td>
        </tr>
      )}
    </>
  );
}

function Table({ table, rows }: { table: Column; rows: readonly JsonObject[] }) {
  const [order, setOrder] = useState<{ column: Column; isReversed: boolean }>();
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const layout = layoutOf(table, rows);
  const sorted = order ? report.sortedBy(rows, order.column, order.isReversed) : rows;
  return (
    <>
      <table class="grid" aria-label={table.title}>
        <thead>
          <tr>
            <td class="twisty" />
            {layout.shown.map((column) => (
              <th key={column.key} class={report.isNumeric(column) ? 'number' : undefined}>
                <button
                  type="button"
                  class="sort"
                  onClick={() =>
                    setOrder({ column, isReversed: order?.column === column && !order.isReversed })
                  }
                >
                  {column.title}
                  {order?.column === column && (
                    <Icon name={order.isReversed === report.isNumeric(column) ? 'up' : 'down'} />
                  )}
                </button>
              </th>
            ))}
            <th class="filler">
              {layout.powers[0] !== undefined &&
                `Doubling from ${formatDuration(2 ** layout.powers[0])}`}
              {layout.isOfSpans && '; click a bar to see why'}
            </th>
          </tr>
        </thead>
        <tbody>
          {sorted.slice(0, limit).map((row) => (
            <Row key={row} row={row} layout={layout} />
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button type="button" class="pick link" onClick={() => setLimit(limit * 4)}>
          Show more of the {counted(rows.length, 'row')}
        </button>
      )}
    </>
  );
}

function Nested({ columns, object }: { columns: readonly Column[]; object: JsonObject }) {
  return report.nestedIn(columns, object).map((column) => (
    <section key={column.key}>
      <h3>{column.title}</h3>
      <ReportPart column={column} value={object[column.key]} />
    </section>
  ));
}

function frameOf({ function: name, file, line, binary }: JsonObject): Frame {
  return {
    function: textIn(name) ?? '',
    file: textIn(file),
    line: Number(line) || undefined,
    binary: textIn(binary),
  };
}

export function ReportPart({ column, value }: { column: Column; value?: Json }) {
  if (column.type === 'stack') return <Frames frames={report.rowsIn(value).map(frameOf)} />;
  if (column.type === 'table') return <Table table={column} rows={report.rowsIn(value)} />;
  const object = report.isObject(value) ? value : {};
  // An event's fields are whatever its program declared, and are shown as they are.
  const columns =
    column.columns ?? Object.keys(object).map((key): Column => ({ key, title: key, type: 'text' }));
  return (
    <>
      <dl class="figures">
        {columns
          .filter((each) => report.isPlain(each) && object[each.key] !== null)
          .map((each) => (
            <div key={each.key}>
              <dt>{each.title}</dt>
              <dd>
                <Value column={each} row={object} />
              </dd>
            </div>
          ))}
      </dl>
      <Nested columns={columns} object={object} />
    </>
  );
}

/** Any part of a report's JSON: a list as a table whose rows unfold, an object as figures. */
import { useState } from 'preact/hooks';
import type { Frame, Json, JsonObject } from '../../api/traces';
import { baseName, counted, formatDuration, formatInstant } from '../../model/format';
import * as report from '../../model/report';
import { trace } from '../../state/traces';
import { zoomTo } from '../../state/view';
import { openBar } from '../../state/why';
import { Icon } from '../kit/icon';
import { Frames, Place } from './stack';

const ROWS_AT_FIRST = 100;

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

function Value({ name, row }: { name: string; row: JsonObject }) {
  const value = row[name];
  if (report.isMoment(name) && typeof value === 'number') return <Moment ns={value} row={row} />;
  if (name === 'file' && value && 'function' in row) return <Place frame={frameOf(row)} />;
  const text = report.textOf(name, value);
  return <>{name === 'binary' ? baseName(text) : text}</>;
}

function Histogram({ row, powers, isOfSpans }: Omit<Layout, 'columns'> & { row: JsonObject }) {
  const counts = report.histogramOf(row);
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
          openBar(report.textOf('name', row.name), power);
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
  readonly columns: readonly { readonly key: string; readonly isNumber: boolean }[];
  /** The buckets that any row's histogram has. */
  readonly powers: readonly number[];
  /** So a bar leads to them. */
  readonly isOfSpans: boolean;
}

function layoutOf(name: string, rows: readonly JsonObject[]): Layout {
  const used = [...new Set(rows.flatMap((row) => [...report.histogramOf(row).keys()]))];
  const least = Math.min(...used);
  return {
    columns: report
      .columnsOf(rows)
      .map((key) => ({ key, isNumber: rows.some((row) => typeof row[key] === 'number') })),
    powers: Array.from({ length: Math.max(...used) - least + 1 }, (_, i) => least + i),
    isOfSpans: name === 'spans',
  };
}

function Row({ row, columns, ...bars }: Layout & { row: JsonObject }) {
  const [isOpen, setOpen] = useState(false);
  const unfolds = report.nestedIn(row).length > 0;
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
        {columns.map(({ key, isNumber }) => (
          <td
            key={key}
            class={isNumber ? 'number' : 'text'}
            title={isNumber ? undefined : report.textOf(key, row[key])}
          >
            <Value name={key} row={row} />
          </td>
        ))}
        <td>{bars.powers.length > 0 && <Histogram row={row} {...bars} />}</td>
      </tr>
      {isOpen && (
        <tr class="unfolded">
          <td colSpan={columns.length + 2}>
            <Nested object={row} />
          </td>
        </tr>
      )}
    </>
  );
}

function Table({ name, rows }: { name: string; rows: readonly JsonObject[] }) {
  const [order, setOrder] = useState<{ key: string; isReversed: boolean }>();
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const layout = layoutOf(name, rows);
  const sorted = order ? report.sortedBy(rows, order.key, order.isReversed) : rows;
  return (
    <>
      <table class="grid" aria-label={report.titleOf(name)}>
        <thead>
          <tr>
            <td class="twisty" />
            {layout.columns.map(({ key, isNumber }) => (
              <th key={key} class={isNumber ? 'number' : undefined}>
                <button
                  type="button"
                  class="sort"
                  onClick={() =>
                    setOrder({ key, isReversed: order?.key === key && !order.isReversed })
                  }
                >
                  {report.titleOf(key)}
                  {order?.key === key && (
                    <Icon name={order.isReversed === isNumber ? 'up' : 'down'} />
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
            <Row key={row} row={row} {...layout} />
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

function Nested({ object }: { object: JsonObject }) {
  return report.nestedIn(object).map(([key, value]) => (
    <section key={key}>
      <h3>{report.titleOf(key)}</h3>
      <ReportPart name={key} value={value} />
    </section>
  ));
}

function frameOf({ function: name, file, line, binary }: JsonObject): Frame {
  const text = (value?: Json) => (typeof value === 'string' ? value : undefined);
  return {
    function: text(name) ?? '',
    file: text(file),
    line: Number(line) || undefined,
    binary: text(binary),
  };
}

export function ReportPart({ name, value }: { name: string; value: Json }) {
  if (report.isList(value)) {
    const rows = value.map((row) => (report.isObject(row) ? row : { [name]: row }));
    return /(stack|frames)$/.test(name) ? (
      <Frames frames={rows.map(frameOf)} />
    ) : (
      <Table name={name} rows={rows} />
    );
  }
  const object = report.isObject(value) ? value : { [name]: value };
  return (
    <>
      <dl class="figures">
        {Object.keys(object)
          .filter((key) => report.isScalar(object[key]))
          .map((key) => (
            <div key={key}>
              <dt>{report.titleOf(key)}</dt>
              <dd>
                <Value name={key} row={object} />
              </dd>
            </div>
          ))}
      </dl>
      <Nested object={object} />
    </>
  );
}

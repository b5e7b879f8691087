import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useSize } from './size';

/** As `.grid` has it. */
const ROW_PX = 26;
const SPARE_ROWS = 10;

/** A table of any length: only the rows near the screen exist. Its columns have fixed widths. */
export function LongTable(props: {
  label: string;
  head: ComponentChildren;
  count: number;
  row: (index: number) => ComponentChildren;
  onShown?: (first: number, end: number) => void;
  onKeyDown?: (event: KeyboardEvent) => void;
  /** After the last row. */
  children?: ComponentChildren;
}) {
  const ref = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  const { heightPx } = useSize(ref);
  const end = Math.min(props.count, topRow + Math.ceil(heightPx / ROW_PX) + SPARE_ROWS);
  const first = Math.max(0, Math.min(end, topRow) - SPARE_ROWS);
  useEffect(() => props.onShown?.(first, end));
  return (
    <div
      ref={ref}
      class="scroll long-table"
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_PX))}
    >
      <table class="grid" aria-label={props.label} onKeyDown={props.onKeyDown}>
        <thead>
          <tr>{props.head}</tr>
        </thead>
        <tbody aria-hidden="true">
          <tr style={{ height: first * ROW_PX }} />
        </tbody>
        <tbody>{Array.from({ length: end - first }, (_, i) => props.row(first + i))}</tbody>
      </table>
      <div style={{ height: (props.count - end) * ROW_PX }} />
      {props.children}
    </div>
  );
}

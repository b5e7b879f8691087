import { useState } from 'preact/hooks';
import type { DiffRow } from '../../api/compare';
import { type PairedNode, blend, formatChange, formatRatio } from '../../model/compare';
import { counted, formatAmount, formatDuration } from '../../model/format';
import { palette } from '../../state/view';
import { FlameGraph, pointed } from './flame_graph';

const ROWS_AT_FIRST = 100;
/** So that a real change stands out, however small. */
const LEAST_HEAT = 0.3;

const VERDICTS: Record<DiffRow['verdict'], string> = {
  rose: 'Rose',
  fell: 'Fell',
  unchanged: 'Within noise',
  unknown: 'Too few to tell',
  added: 'Added',
  removed: 'Removed',
  not_recorded: 'Not recorded',
};

/** Its two figures, if it has both. */
function pairOf({ base, new: now, verdict }: DiffRow) {
  const isOnOneSide = verdict === 'added' || verdict === 'removed';
  return isOnOneSide || base === null || now === null ? undefined : { base, new: now };
}

function changeOf(row: DiffRow): number {
  return row.base === null || row.new === null ? 0 : row.new - row.base;
}

function Row({ row, largest }: { row: DiffRow; largest: number }) {
  const { name, unit, verdict, noise } = row;
  const change = changeOf(row);
  const pair = pairOf(row);
  return (
    <tr class={verdict}>
      <td class="text" title={name}>
        {name}
      </td>
      <td class="number">
        {verdict !== 'added' && row.base !== null && formatAmount(unit, row.base)}
      </td>
      <td class="number">
        {verdict !== 'removed' && row.new !== null && formatAmount(unit, row.new)}
      </td>
      <td class="number change">{pair && formatChange(unit, change)}</td>
      <td class="number change">{pair && formatRatio(pair)}</td>
      <td class="number">{noise !== null && formatAmount(unit, noise)}</td>
      <td class="change">{VERDICTS[verdict]}</td>
      <td class="change">
        <i style={{ width: (120 * Math.abs(change)) / (largest || 1) }} />
      </td>
    </tr>
  );
}

export function DiffTable({ rows }: { rows: readonly DiffRow[] }) {
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  // Falls are at the far end, and must not hide behind the rows that did not change.
  const shown = rows.filter(
    ({ verdict }, i) => i < limit || verdict === 'rose' || verdict === 'fell',
  );
  const largest = rows.reduce((most, row) => Math.max(most, Math.abs(changeOf(row))), 0);
  return (
    <div class="scroll report">
      <table class="grid changes" aria-label="Changes">
        <thead>
          <tr>
            <th>Name</th>
            <th class="number">Base</th>
            <th class="number">New</th>
            <th class="number">Change</th>
            <th class="number">%</th>
            <th class="number">Noise</th>
            <th>Verdict</th>
            <td class="filler" />
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <Row key={row.name} row={row} largest={largest} />
          ))}
        </tbody>
      </table>
      {shown.length < rows.length && (
        <button type="button" class="pick link" onClick={() => setLimit(limit * 4)}>
          Show more of the {counted(rows.length, 'row')}
        </button>
      )}
    </div>
  );
}

function summaryOf({ name, totalNs, selfNs, heat }: PairedNode): string {
  const fromTo = (pair: PairedNode['selfNs']) =>
    `${formatDuration(pair.base)} → ${formatDuration(pair.new)}`;
  const verdict = heat > 0 ? ', a rise' : heat < 0 ? ', a fall' : '';
  return `${name}: ${fromTo(totalNs)}; ${fromTo(selfNs)} in itself${verdict}.`;
}

function Legend() {
  return (
    <div class="row footnote">
      <small class="clip grow">
        {pointed.value ??
          'Red rose and blue fell, in their own time; grey is within the noise. Click to zoom; double-click for the source.'}
      </small>
    </div>
  );
}

export function DiffFlame({ nodes }: { nodes: readonly PairedNode[] }) {
  const { waiting, named, accent, loss } = palette.value.theme;
  const colorOf = ({ heat }: PairedNode) =>
    blend(
      waiting,
      heat > 0 ? (named.red ?? loss) : (named.blue ?? accent),
      heat && LEAST_HEAT + (1 - LEAST_HEAT) * Math.abs(heat),
    );
  return (
    <>
      <FlameGraph
        label="Differential flame graph"
        nodes={nodes}
        summaryOf={summaryOf}
        colorOf={colorOf}
      />
      <Legend />
    </>
  );
}

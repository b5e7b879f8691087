import { formatCount, formatDuration, formatInstant, formatValue } from '../../model/format';
import type { Hit } from '../../model/hit';
import { palette } from '../../state/view';
import { Swatch } from '../kit/facts';
import { hovered, pointer } from './gestures';

const GAP_PX = 14;
const CALLERS_SHOWN = 5;

/** In a stacked plot, its value includes that of the row `below`. */
function PlotValue({ lane, row, entry, below }: Hit & { below?: Hit }) {
  const { name = lane.name, color } = lane.scales?.[row] ?? {};
  return (
    <div class="row">
      <Swatch color={palette.value.colorOf(name, color)} />
      <span class="grow">{name}</span>
      <strong>{formatValue(entry.last - (below?.entry.last ?? 0))}</strong>
      {!below && entry.low < entry.last && <small>least {formatValue(entry.low)}</small>}
      {!below && entry.high > entry.last && <small>peak {formatValue(entry.high)}</small>}
    </div>
  );
}

function Summary({ lane, entry, frame }: Hit) {
  const { detail, doubt } = entry.label;
  const frames = entry.label.frames?.slice(0, (frame ?? Infinity) + 1) ?? [];
  const name = frames.at(-1) ?? entry.label.name;
  const lengthNs = entry.endNs - entry.startNs;
  const figures = [
    entry.count > 1 && `and ${formatCount(entry.count - 1)} more`,
    lengthNs > 0 && formatDuration(lengthNs),
    lane.display === 'bars' && `${lane.scales?.[0]?.name ?? ''} ${formatValue(entry.high)}`,
    doubt,
    `at ${formatInstant(entry.startNs)}`,
  ];
  return (
    <>
      <div class="row">
        <Swatch
          color={lane.display === 'loss' ? palette.value.theme.loss : palette.value.colorOf(name)}
        />
        <strong>{name || lane.name}</strong>
      </div>
      {detail && <div>{detail}</div>}
      {frames
        .slice(-CALLERS_SHOWN - 1, -1)
        .reverse()
        .map((caller, i) => (
          <div key={i} class="clip">
            ↑ {caller}
          </div>
        ))}
      <small>{figures.filter(Boolean).join(' · ')}</small>
    </>
  );
}

export function Tooltip() {
  const [at, hits] = [pointer.value, hovered.value];
  if (!at || !hits.length) return null;
  const { clientX: x, clientY: y } = at;
  const place = {
    ...(x < innerWidth * 0.7 ? { left: x + GAP_PX } : { right: innerWidth - x + GAP_PX }),
    ...(y < innerHeight * 0.7 ? { top: y + GAP_PX } : { bottom: innerHeight - y + GAP_PX }),
  };
  return (
    <div class="tooltip" role="tooltip" style={place}>
      {hits.map((hit, i) =>
        hit.lane.display === 'plot' ? (
          <PlotValue key={hit.row} {...hit} below={hit.lane.stacked ? hits[i - 1] : undefined} />
        ) : (
          <Summary key={hit.row} {...hit} />
        ),
      )}
    </div>
  );
}

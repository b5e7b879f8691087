/** Over the lanes: the threads that had a span, its hand-offs, and the threads that it waited for. */
import { computed } from '@preact/signals';
import { type Band, type Cause, type Segment, bandsOf } from '../../model/chain';
import { formatDuration } from '../../model/format';
import type { TimeRange } from '../../model/viewport';
import { CHARACTER_PX } from '../../render/painter';
import { canvasSize, scrollPx, tracks, viewport } from '../../state/view';
import { bar, chain, chosen, closeBar } from '../../state/why';
import { ActionButton } from '../kit/action';

const bands = computed(() => bandsOf(tracks.value));
const toPx = (timeNs: number) => viewport.value.toNearPx(timeNs);
const middleOf = ({ topPx, bottomPx }: Band) => (topPx + bottomPx) / 2;

function Box({ segment }: { segment: Segment }) {
  const band = bands.value.get(segment.tid);
  const [left, right] = [toPx(segment.startNs), toPx(segment.endNs)];
  if (!band) return null;
  const height = band.bottomPx - band.topPx - 1;
  return <rect x={left} y={band.topPx + 1} width={Math.max(2, right - left)} height={height} />;
}

/** Cut to the range, or left out if next to nothing would remain. */
function Caption({ text, range, yPx }: { text: string; range: TimeRange; yPx: number }) {
  const leftPx = Math.max(0, toPx(range.startNs)) + 8;
  const room = Math.floor((toPx(range.endNs) - leftPx - 4) / CHARACTER_PX);
  if (room < Math.min(text.length, 20)) return null;
  return (
    <text x={leftPx} y={yPx}>
      {text.length > room ? `${text.slice(0, room - 1)}…` : text}
    </text>
  );
}

function HandOff({ from, to }: { from: Segment; to: Segment }) {
  const [giver, taker] = [bands.value.get(from.tid), bands.value.get(to.tid)];
  if (!giver || !taker) return null;
  const queued = { startNs: from.endNs, endNs: to.startNs };
  const yPx = taker.bottomPx - 8;
  return (
    <g class="hand-off">
      <path d={`M${toPx(from.endNs)} ${middleOf(giver)}V${yPx}H${toPx(to.startNs)}`} />
      <path class="head" d={`M${toPx(to.startNs)} ${yPx}l-7 -4v8z`} />
      <Caption
        text={`queued ${formatDuration(queued.endNs - queued.startNs)}`}
        range={queued}
        yPx={yPx - 5}
      />
    </g>
  );
}

function Wait({ cause }: { cause: Cause }) {
  const [waiter, other] = [bands.value.get(cause.waiterTid), bands.value.get(cause.tid)];
  if (!other) return null;
  const xPx = (toPx(cause.startNs) + toPx(cause.endNs)) / 2;
  const isBelow = !waiter || other.topPx > waiter.topPx;
  const yPx = isBelow ? other.topPx : other.bottomPx;
  return (
    <g class="cause">
      <Box segment={cause} />
      {waiter && <path d={`M${xPx} ${middleOf(waiter)}V${yPx}`} />}
      {waiter && <path class="head" d={`M${xPx} ${yPx}l-4 ${isBelow ? -7 : 7}h8z`} />}
      <Caption text={cause.text} range={cause} yPx={other.bottomPx - 13} />
    </g>
  );
}

export function ChainOverlay() {
  if (!chain.value) return null;
  const { segments, causes, startNs, endNs } = chain.value;
  const { widthPx, heightPx } = canvasSize.value;
  const [left, right] = [toPx(startNs), toPx(endNs)];
  return (
    <svg class="chain" width={widthPx} height={heightPx} aria-hidden="true">
      <path
        class="veil"
        d={`M-2 0H${left}V${heightPx}H-2zM${right} 0H${widthPx + 2}V${heightPx}H${right}z`}
      />
      <g transform={`translate(0 ${-scrollPx.value})`}>
        {causes.map((cause, i) => (
          <Wait key={i} cause={cause} />
        ))}
        {segments.map((segment, i) => {
          const from = segments[i - 1];
          return (
            <g key={i} class="segment">
              <Box segment={segment} />
              {from && <HandOff from={from} to={segment} />}
            </g>
          );
        })}
      </g>
    </svg>
  );
}

/** Says why lanes are veiled or hidden, whichever tab is open. */
export function ChainChip() {
  if (!chosen.value) return null;
  return (
    <span class="chip">
      <span class="clip">
        {bar.value?.name} {chosen.value.id}
      </span>
      <ActionButton action={{ label: 'Stop explaining', icon: 'close', run: closeBar }} />
    </span>
  );
}

/** Above the lanes: the whole trace with the part in view marked, and that part's ruler. */
import { counted, formatDuration } from '../../model/format';
import { rulerFor } from '../../model/ticks';
import { Viewport, lengthOf, rangeBetween, shifted } from '../../model/viewport';
import { drawActivity, drawRuler } from '../../render/axis';
import { selectRange, selectedRange } from '../../state/selection';
import { theme } from '../../state/shell';
import { trace } from '../../state/traces';
import * as view from '../../state/view';
import { Canvas } from '../kit/canvas';
import { followDrag } from '../kit/drag';
import { onWheel, pointerOf, sweepOut } from './gestures';

const OVERVIEW_PX = 30;
const RULER_PX = 24;
const LEAST_WINDOW_PX = 6;

function Overview() {
  const { widthPx } = view.canvasSize.value;
  const [range, colors, activity] = [view.range.value, theme.value, trace.value?.activity];
  const whole = new Viewport(view.wholeRange.value, widthPx);
  const left = Math.min(whole.toPx(range.startNs), widthPx - LEAST_WINDOW_PX);
  const width = Math.max(LEAST_WINDOW_PX, whole.toPx(range.endNs) - left);

  /** A drag slides the window if it begins there, and otherwise makes a new one. */
  function onPointerDown(down: PointerEvent) {
    const { xPx } = pointerOf(down);
    const slides = xPx >= left && xPx <= left + width && width < widthPx - 1;
    const downNs = whole.toNs(xPx);
    followDrag(down, {
      click: () => view.show(shifted(range, downNs - (range.startNs + range.endNs) / 2)),
      move: (event) => {
        const ns = whole.toNs(pointerOf(event).xPx);
        view.show(slides ? shifted(range, ns - downNs) : rangeBetween(downNs, ns));
      },
    });
  }
  return (
    <div class="overview" title="The whole trace" onPointerDown={onPointerDown}>
      <Canvas
        widthPx={widthPx}
        heightPx={OVERVIEW_PX}
        draw={(painter) => drawActivity(painter, whole, OVERVIEW_PX, colors, activity)}
      />
      <div class="window" style={{ left, width }} />
    </div>
  );
}

export function Axis() {
  const [viewport, colors] = [view.viewport.value, theme.value];
  const { base } = rulerFor(viewport);
  const { events = 0, end = 0 } = trace.value ?? {};
  return (
    <div class="axis">
      <small class="clip">
        {counted(events, 'event')} · {formatDuration(end)}
      </small>
      <Overview />
      <small class="row">
        <span class="grow clip">{base ? '' : `${formatDuration(lengthOf(viewport))} in view`}</span>
        <b>{base && `from ${base}`}</b>
      </small>
      <div
        class="ruler"
        title="Drag to select a range"
        onWheel={onWheel}
        onPointerDown={(down) =>
          sweepOut(down, selectRange, () => (selectedRange.value = undefined))
        }
      >
        <Canvas
          widthPx={viewport.widthPx}
          heightPx={RULER_PX}
          draw={(painter) => drawRuler(painter, viewport, RULER_PX, colors)}
        />
      </div>
    </div>
  );
}

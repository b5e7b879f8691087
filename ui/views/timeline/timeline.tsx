import { computed } from '@preact/signals';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { formatDuration, formatShare } from '../../model/format';
import { bottomOf } from '../../model/tracks';
import { type TimeRange, lengthOf } from '../../model/viewport';
import { type Scene, drawScene } from '../../render/scene';
import { couldNotRun, runTraceId } from '../../state/experiment';
import { marker, selectedRange } from '../../state/selection';
import { isComplete, tileOf, tilesProblem } from '../../state/tiles';
import { groups, isGrowing, trace } from '../../state/traces';
import * as view from '../../state/view';
import { Canvas } from '../kit/canvas';
import { openMenu } from '../kit/menu';
import { useSize } from '../kit/size';
import { Empty, Loading, Problem } from '../kit/status';
import { timelineActions } from './actions';
import { Axis } from './axis';
import { ChainOverlay } from './chain';
import * as gestures from './gestures';
import { Names, trackActions } from './names';
import { Toolbar } from './toolbar';
import { Tooltip } from './tooltip';

const scene = computed<Scene>(() => {
  const [tracks, lossLanes] = [view.visibleTracks.value, view.lossLanes.value];
  const lanes = [...lossLanes, ...tracks.flatMap(({ lane }) => lane ?? [])];
  const tiles = new Map(lanes.map((lane) => [lane, tileOf(lane)]));
  return {
    view: view.viewport.value,
    heightPx: view.canvasSize.value.heightPx,
    scrollPx: view.scrollPx.value,
    tracks,
    lossLanes,
    tileOf: (lane) => tiles.get(lane),
    palette: view.palette.value,
    readToNs: isGrowing.value ? (trace.value?.read_to ?? 0) : Infinity,
    marker: marker.value,
  };
});

function Picture() {
  const shown = scene.value;
  return <Canvas {...view.canvasSize.value} draw={(painter) => drawScene(painter, shown)} />;
}

function Band({ range }: { range?: TimeRange }) {
  if (!range) return null;
  const [left, right] = [range.startNs, range.endNs].map((ns) => view.viewport.value.toNearPx(ns));
  if (left === undefined || right === undefined || left === right) return null;
  return (
    <div class="band" style={{ left, width: right - left }}>
      <span>{formatDuration(lengthOf(range))}</span>
    </div>
  );
}

function Overlays() {
  const at = gestures.pointer.value;
  return (
    <>
      <ChainOverlay />
      <Band range={selectedRange.value} />
      <Band range={gestures.sweep.value} />
      {at && <div class="hairline" style={{ translate: `${Math.floor(at.xPx)}px` }} />}
    </>
  );
}

function Surface() {
  const ref = useRef<HTMLDivElement>(null);
  const size = useSize(ref);
  useLayoutEffect(() => view.resizeCanvas(size), [size]);
  return (
    <div
      ref={ref}
      class={`surface tool-${view.dragTool.value}`}
      onPointerDown={gestures.onLanesPointerDown}
      onPointerMove={(event) => (gestures.pointer.value = gestures.pointerOf(event))}
      onPointerLeave={() => (gestures.pointer.value = undefined)}
      onDblClick={gestures.onLanesDoubleClick}
      onWheel={gestures.onWheel}
      onContextMenu={(event) => {
        const { fit, zoomToSelection, mark, clear, masks } = timelineActions();
        openMenu(event, [fit, zoomToSelection, mark, clear, masks]);
      }}
    >
      <Picture />
      <Overlays />
    </div>
  );
}

/** The browser scrolls an empty column as tall as all the lanes; what shows stays in place. */
function Lanes() {
  const ref = useRef<HTMLDivElement>(null);
  const { heightPx } = useSize(ref);
  const [tracks, topPx, cursor] = [view.tracks.value, view.scrollPx.value, view.cursorTrack.value];
  const totalPx = bottomOf(tracks.at(-1));
  useLayoutEffect(() => {
    if (!ref.current || !heightPx || !totalPx) return;
    if (Math.abs(ref.current.scrollTop - topPx) >= 1) ref.current.scrollTop = topPx;
    view.scrollPx.value = Math.round(ref.current.scrollTop);
  }, [topPx, totalPx, heightPx]);
  return (
    <div
      ref={ref}
      class="lanes"
      role="tree"
      tabIndex={0}
      aria-label="Lanes"
      aria-busy={!isComplete.value}
      aria-activedescendant={cursor && `track-${cursor.key}`}
      onScroll={(event) => (view.scrollPx.value = Math.round(event.currentTarget.scrollTop))}
      onKeyDown={gestures.onLanesKeyDown}
      onContextMenu={(event) => openMenu(event, cursor ? trackActions(cursor) : [])}
    >
      <div style={{ height: Math.max(heightPx, totalPx) }}>
        <div class="lanes-view" style={{ height: heightPx }}>
          <Names />
          <Surface />
        </div>
      </div>
    </div>
  );
}

/** Why there is no lane to show. */
function Absence() {
  const { id, state, progress = 0, warnings = [] } = trace.value ?? {};
  if (state === 'reading') return <Loading>Reading the trace: {formatShare(progress)}</Loading>;
  if (!groups.value) return <Loading />;
  if (groups.value.length)
    return (
      <Empty icon="filter" title="No lane matches the filter">
        <button type="button" class="link" onClick={() => (view.laneFilter.value = '')}>
          Show all lanes
        </button>
      </Empty>
    );
  if (couldNotRun.value && id === runTraceId.value)
    return (
      <Empty icon="warning" title="The experiment could not run">
        Its output, below, says why.
      </Empty>
    );
  if (isGrowing.value) return <Loading>Waiting for the first event…</Loading>;
  return (
    <Empty icon="timeline" title="This trace has nothing to show">
      {warnings.join(' ') || 'Nothing that was asked for happened while it was recorded.'}
    </Empty>
  );
}

const state = computed(() => trace.value?.state);
const failure = computed(() => trace.value?.error);
const isEmpty = computed(() => view.tracks.value.length === 0);

export function Timeline() {
  if (failure.value !== undefined && isEmpty.value)
    return (
      <Empty icon="warning" title="This trace cannot be read">
        <span role="alert">{failure.value}</span>
      </Empty>
    );
  const problem = failure.value ?? tilesProblem.value;
  return (
    <section class="timeline column" aria-label="Timeline" data-state={state.value}>
      <Toolbar />
      {problem && <Problem>{problem}</Problem>}
      {isEmpty.value ? (
        <Absence />
      ) : (
        <>
          <Axis />
          <Lanes />
          <Tooltip />
        </>
      )}
    </section>
  );
}

/** The panes below the timeline. A new one is a name in TABS and a row here. */
import type { ComponentType } from 'preact';
import { formatDuration, formatInstant } from '../../model/format';
import { lengthOf } from '../../model/viewport';
import { runState } from '../../state/experiment';
import { selectedRange, sourcePlace } from '../../state/selection';
import { TABS, type Tab, drawerHeightPx, tab } from '../../state/shell';
import { tools } from '../../state/tools';
import { traceId } from '../../state/traces';
import { zoomTo } from '../../state/view';
import { bar } from '../../state/why';
import { ToolsPane } from '../hosts/pane';
import { ActionButton } from '../kit/action';
import { moveFocus } from '../kit/focus';
import { Icon } from '../kit/icon';
import { Splitter } from '../kit/splitter';
import { ComparePane } from './compare';
import { DetailsPane } from './details';
import { EventsPane } from './events';
import { FlamePane } from './flame';
import { OutputPane, RunBadge } from './output';
import { QueryPane } from './query';
import { ReportsPane } from './reports';
import { SourcePane } from './source';
import { WhyPane } from './why';

interface Pane {
  readonly title: string;
  /** Without one, it is always mounted, and draws itself. */
  readonly View?: ComponentType<{ trace: number }>;
  /** It covers the selected range. */
  readonly isRanged?: boolean;
  readonly isOffered?: () => boolean;
}

const PANES: Record<Tab, Pane> = {
  details: { title: 'Details', View: DetailsPane },
  events: { title: 'Events', View: EventsPane, isRanged: true },
  flame: { title: 'Flame graph', View: FlamePane, isRanged: true },
  reports: { title: 'Reports', View: ReportsPane, isRanged: true },
  why: { title: 'Why', View: WhyPane, isRanged: true, isOffered: () => !!bar.value },
  compare: { title: 'Compare', View: ComparePane, isRanged: true },
  query: { title: 'Query', View: QueryPane },
  source: { title: 'Source', View: SourcePane, isOffered: () => !!sourcePlace.value },
  output: { title: 'Output', View: OutputPane, isOffered: () => runState.value !== 'idle' },
  hosts: { title: 'Hosts', isOffered: () => tools.value.length > 0 },
};

function Scope() {
  const range = selectedRange.value;
  if (!range) return <small class="clip">Whole trace. Drag on the ruler to select a range.</small>;
  const clear = () => (selectedRange.value = undefined);
  return (
    <span class="chip scope">
      <Icon name="select" />
      <button type="button" class="clip" title="Zoom to the range" onClick={() => zoomTo(range)}>
        {formatDuration(lengthOf(range))} from {formatInstant(range.startNs)}
      </button>
      <ActionButton action={{ label: 'Clear the range', icon: 'close', run: clear }} />
    </span>
  );
}

export function Drawer() {
  const trace = traceId.value;
  const offered = TABS.filter(
    (name) =>
      (trace !== undefined || name === 'output' || name === 'hosts') &&
      (PANES[name].isOffered?.() ?? true),
  );
  if (!offered.length) return null;
  const current = offered.find((name) => name === tab.value);
  const pane = current && PANES[current];
  return (
    <>
      {pane && (
        <Splitter
          label="Height of the lower pane"
          pane="below"
          sizePx={drawerHeightPx}
          leastPx={120}
        />
      )}
      <section class="drawer" style={{ height: pane && drawerHeightPx.value }}>
        <div class="tabs">
          <div
            role="tablist"
            onKeyDown={(event) => moveFocus(event, 'button', ['ArrowLeft', 'ArrowRight'])}
          >
            {offered.map((name) => (
              <button
                key={name}
                type="button"
                role="tab"
                aria-selected={name === current}
                onClick={() => (tab.value = name)}
              >
                {PANES[name].title}
              </button>
            ))}
          </div>
          <span class="grow" />
          {pane?.isRanged ? <Scope /> : <RunBadge />}
          <ActionButton
            action={{
              label: pane ? 'Hide the lower pane' : 'Show the lower pane',
              icon: pane ? 'expand' : 'collapse',
              run: () => (tab.value = pane ? undefined : offered[0]),
            }}
          />
        </div>
        {offered.includes('hosts') && <ToolsPane isShown={current === 'hosts'} />}
        {pane?.View && (
          <div class="column" role="tabpanel" aria-label={pane.title}>
            <pane.View key={trace} trace={trace ?? 0} />
          </div>
        )}
      </section>
    </>
  );
}

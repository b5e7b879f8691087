import { counted, formatCount } from '../../model/format';
import { attempt } from '../../state/notices';
import { findNext, searchState } from '../../state/search';
import { trace } from '../../state/traces';
import { dragTool, laneFilter, searchText } from '../../state/view';
import { type Action, ActionButtons } from '../kit/action';
import { Dialog, openDialog } from '../kit/dialog';
import { SearchBox } from '../kit/form';
import { Icon } from '../kit/icon';
import { Problem } from '../kit/status';
import { SEARCH_ID, timelineActions } from './actions';
import { ChainChip } from './chain';

const TOOLS = [
  ['zoom', 'Drag to zoom', 'pointer'],
  ['select', 'Drag to select a range', 'select'],
  ['pan', 'Drag to pan', 'move'],
] as const;

function Search() {
  const steps: Action[] = [
    {
      label: 'Previous match',
      icon: 'left',
      keys: 'Shift+Enter',
      run: () => attempt(findNext(-1)),
    },
    { label: 'Next match', icon: 'right', keys: 'Enter', run: () => attempt(findNext(1)) },
  ];
  return (
    <SearchBox
      id={SEARCH_ID}
      label="Search events"
      value={searchText.value}
      onChange={(text) => (searchText.value = text)}
      onEnter={({ shiftKey }) => attempt(findNext(shiftKey ? -1 : 1))}
    >
      {searchState.value === 'searching' && <span class="spinner" />}
      {searchState.value === 'exhausted' && <small role="status">No match</small>}
      {searchText.value && <ActionButtons actions={steps} />}
    </SearchBox>
  );
}

function WarningsDialog() {
  const { discarded = 0, warnings = [] } = trace.value ?? {};
  return (
    <Dialog title="What this trace lacks">
      {discarded > 0 && (
        <Problem>
          {counted(discarded, 'event')} could not be recorded. The timeline is red where that
          happened, and any lane may have gaps there.
        </Problem>
      )}
      {warnings.map((text) => (
        <Problem key={text} tone="warning">
          {text}
        </Problem>
      ))}
    </Dialog>
  );
}

function Status() {
  if (!trace.value) return null;
  const { state, progress, discarded, warnings } = trace.value;
  return (
    <div class="row status">
      {(discarded > 0 || warnings.length > 0) && (
        <button
          type="button"
          class={discarded ? 'badge bad' : 'badge caution'}
          onClick={() => openDialog(<WarningsDialog />)}
        >
          <Icon name="warning" />
          {discarded ? `${formatCount(discarded)} lost` : counted(warnings.length, 'warning')}
        </button>
      )}
      {state === 'live' && <span class="badge good">Live</span>}
      {state === 'reading' && (
        <>
          <span class="badge">Reading {Math.floor(progress * 100)}%</span>
          <progress aria-label="Reading the trace" value={progress} />
        </>
      )}
    </div>
  );
}

export function Toolbar() {
  const { fit, zoomIn, zoomOut, follow, up, down, masks } = timelineActions();
  const tools = TOOLS.map(([tool, label, icon]) => ({
    label,
    icon,
    pressed: dragTool.value === tool,
    run: () => (dragTool.value = tool),
  }));
  return (
    <div class="toolbar">
      <SearchBox
        label="Filter lanes"
        icon="filter"
        value={laneFilter.value}
        onChange={(text) => (laneFilter.value = text)}
      />
      <ActionButtons actions={tools} />
      <span class="divider" />
      <ActionButtons actions={[zoomIn, zoomOut, fit, follow]} />
      <span class="divider" />
      <ActionButtons actions={[up, down, masks]} />
      <span class="grow" />
      <ChainChip />
      <Status />
      <Search />
    </div>
  );
}

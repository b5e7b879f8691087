/** The column at the left of the lanes. */
import { signal } from '@preact/signals';
import type { Group, Lane } from '../../api/traces';
import { formatCompact } from '../../model/format';
import { HEADING_HEIGHT_PX, type Track, kindName, peersOf } from '../../model/tracks';
import { extentOf } from '../../render/values';
import { instrumentById } from '../../state/experiment';
import * as view from '../../state/view';
import { InstrumentIcon, scriptAction } from '../experiment/instruments';
import type { Action } from '../kit/action';
import { Icon, type IconName } from '../kit/icon';
import { openMenu } from '../kit/menu';

const GROUP_ICONS: Record<Group['kind'], IconName> = {
  loss: 'warning',
  instrument: 'pulse',
  cpus: 'chip',
  process: 'terminal',
  other: 'layers',
};

const dragged = signal<Track | undefined>(undefined);
const dropKey = signal<string | undefined>(undefined);

export function trackActions(track: Track): Action[] {
  const move = (step: 1 | -1) => {
    const onto = view.neighbourOf(track, step);
    return { disabled: !onto, run: () => view.moveTrack(track, onto) };
  };
  const { group, lane } = track;

  return [
    { label: 'Move up', icon: 'up', keys: 'Alt+↑', ...move(-1) },
    { label: 'Move down', icon: 'down', keys: 'Alt+↓', ...move(1) },
    {
      label: 'Show only this',
      icon: 'filter',
      run: () => (view.laneFilter.value = (lane ?? group).name),
    },
    {
      label: 'Fold all groups',
      icon: 'collapse',
      run: () => view.setFolded(view.headings.value, true),
    },
    {
      label: 'Unfold all groups',
      icon: 'expand',
      run: () => view.setFolded(view.headings.value, false),
    },
    {
      label: 'Restore the order',
      icon: 'reset',
      disabled: !view.moves.value.length,
      run: () => (view.moves.value = []),
    },
    ...(group.instrument ? [scriptAction(instrumentById(group.instrument))] : []),
  ];
}

function Heading({ group, isOpen }: { group: Group; isOpen: boolean }) {
  return (
    <>
      <Icon name={isOpen ? 'expand' : 'right'} />
      {group.instrument ? (
        <InstrumentIcon instrument={instrumentById(group.instrument)} />
      ) : (
        <Icon name={GROUP_ICONS[group.kind]} />
      )}
      <span class="clip">{group.name}</span>
      {group.pid !== undefined && <small>{group.pid}</small>}
      {group.host && <small class="clip">on {group.host}</small>}
    </>
  );
}

function LaneName({ lane, continues, isFolded }: Track & { lane: Lane }) {
  const top = lane.scales?.length ? formatCompact(extentOf(lane, lane.scales[0])[1]) : undefined;
  return (
    <>
      {isFolded !== undefined && <Icon name={isFolded ? 'right' : 'expand'} />}
      <span class="clip grow">{continues ? '' : lane.name}</span>
      <small>{top ?? kindName(lane)}</small>
    </>
  );
}

function TrackName({ track }: { track: Track }) {
  const { key, group, lane, continues } = track;
  const isOpen = !track.isFolded;
  const name = lane ? `${lane.name} ${kindName(lane)}`.trim() : group.name;
  // A tall lane's name stays on screen while any of the lane does.
  const hiddenPx = view.scrollPx.value + HEADING_HEIGHT_PX - track.topPx;
  const slidePx = Math.max(0, Math.min(hiddenPx, track.heightPx - 20));
  const classes = [
    lane ? 'lane-name' : 'heading',
    group.kind === 'loss' && 'loss',
    continues && 'continues',
    dropKey.value === key && 'drop-target',
  ];
  return (
    <div
      id={`track-${key}`}
      class={classes.filter(Boolean).join(' ')}
      style={{ top: track.topPx, height: track.heightPx, paddingTop: lane && slidePx }}
      role="treeitem"
      aria-label={name}
      aria-level={lane ? 2 : 1}
      aria-expanded={track.isFolded === undefined ? undefined : isOpen}
      aria-selected={view.cursorKey.value === key}
      title={name}
      draggable
      onClick={() => {
        view.cursorKey.value = key;
        view.setFolded([track], isOpen);
        view.moveCursorTo(view.cursorTrack.value);
      }}
      onContextMenu={(event) => openMenu(event, trackActions(track))}
      onDragStart={(event) => {
        event.dataTransfer?.setData('application/x-tracelight-track', key);
        dragged.value = track;
      }}
      onDragEnd={() => (dragged.value = dropKey.value = undefined)}
      onDragOver={(event) => {
        const onto = dropTargetFor(track);
        dropKey.value = onto?.key;
        if (onto) event.preventDefault();
      }}
      onDrop={() => dragged.value && view.moveTrack(dragged.value, dropTargetFor(track))}
    >
      {lane ? <LaneName {...track} lane={lane} /> : <Heading group={group} isOpen={isOpen} />}
    </div>
  );
}

/** A group can be dropped anywhere on another; a lane, only on one of its own group. */
function dropTargetFor(under: Track): Track | undefined {
  const moved = dragged.value;
  if (!moved) return undefined;
  return peersOf(view.tracks.value, moved).find(
    (peer) =>
      peer.key !== moved.key && (moved.lane ? peer.key === under.key : peer.group === under.group),
  );
}

export function Names() {
  return (
    <div class="names">
      <div style={{ translate: `0 ${-view.scrollPx.value}px` }}>
        {view.visibleTracks.value.map((track) => (
          <TrackName key={track.key} track={track} />
        ))}
      </div>
    </div>
  );
}

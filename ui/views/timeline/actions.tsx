import { lengthOf } from '../../model/viewport';
import { clearSelection, marker, selectRange, selectedRange } from '../../state/selection';
import { isLive, traceId } from '../../state/traces';
import * as view from '../../state/view';
import type { Action } from '../kit/action';
import { openDialog } from '../kit/dialog';
import { MasksDialog } from './masks';

export const SEARCH_ID = 'search';

export function timelineActions() {
  const disabled = traceId.value === undefined;
  const item = marker.value && lengthOf(marker.value) > 0 ? marker.value : undefined;
  const focus = selectedRange.value ?? marker.value;
  return {
    fit: { label: 'Fit to screen', icon: 'fit', keys: 'Alt+F', disabled, run: () => view.show() },
    zoomIn: { label: 'Zoom in', icon: 'zoomIn', disabled, run: () => view.zoom(0.5) },
    zoomOut: { label: 'Zoom out', icon: 'zoomOut', disabled, run: () => view.zoom(2) },
    follow: {
      label: 'Follow live',
      icon: 'follow',
      keys: 'L',
      disabled: !isLive.value,
      pressed: view.isFollowing.value,
      run: () => view.setFollowing(!view.isFollowing.value),
    },
    up: {
      label: 'Previous group',
      icon: 'up',
      keys: 'Alt+U',
      disabled,
      run: () => view.stepGroup(-1),
    },
    down: {
      label: 'Next group',
      icon: 'down',
      keys: 'Alt+W',
      disabled,
      run: () => view.stepGroup(1),
    },
    masks: {
      label: 'Colour masks',
      icon: 'colors',
      keys: 'Alt+C',
      disabled,
      run: () => openDialog(<MasksDialog />),
    },
    search: {
      label: 'Search',
      icon: 'search',
      keys: '/',
      disabled,
      run: () => document.getElementById(SEARCH_ID)?.focus(),
    },
    zoomToSelection: {
      label: 'Zoom to the selection',
      icon: 'zoomIn',
      keys: 'F',
      disabled: !focus,
      run: () => focus && view.zoomTo(focus),
    },
    mark: {
      label: 'Select the item’s range, or the view',
      icon: 'select',
      keys: 'M',
      disabled,
      run: () => selectRange(item ?? view.range.value),
    },
    clear: { label: 'Clear the selection', icon: 'close', keys: 'Escape', run: clearSelection },
  } satisfies Record<string, Action>;
}

import { signal } from '@preact/signals';
import { useState } from 'preact/hooks';
import { scope } from '../../state/selection';
import { isGrowing } from '../../state/traces';
import { cursorTrack } from '../../state/view';
import { ActionButton } from '../kit/action';
import { Checkbox } from '../kit/form';

const isNarrowed = signal(false);

/**
 * The range that a pane covers. `edition` changes when it should ask again: for another range,
 * when the trace stops growing, or until then at the press of `button`.
 */
export function useScope() {
  const [round, setRound] = useState(0);
  const between = scope.value;
  const run = () => setRound(round + 1);
  return {
    between,
    edition: [between.from, between.to, isGrowing.value, round].join(),
    button: isGrowing.value && (
      <ActionButton look="plain" action={{ label: 'Update', icon: 'refresh', run }} />
    ),
  };
}

/** Offers to narrow a pane to the thread of the selected lane. `tid` is undefined for all. */
export function threadScope() {
  const tid = cursorTrack.value?.lane?.tid;
  return {
    tid: isNarrowed.value ? tid : undefined,
    checkbox: tid !== undefined && (
      <Checkbox
        label={`Only thread ${tid}`}
        checked={isNarrowed.value}
        onChange={(isOn) => (isNarrowed.value = isOn)}
      />
    ),
  };
}

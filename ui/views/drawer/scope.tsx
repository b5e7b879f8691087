import { useState } from 'preact/hooks';
import { scope } from '../../state/selection';
import { isGrowing } from '../../state/traces';
import { ActionButton } from '../kit/action';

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

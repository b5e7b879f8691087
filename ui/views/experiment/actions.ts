import * as experiment from '../../state/experiment';
import { attempt } from '../../state/notices';
import { sidePane } from '../../state/shell';
import type { Action } from '../kit/action';
import { chooseTarget } from './target';

export const showInstrumentsAction: Action = {
  label: 'Show the instruments',
  icon: 'flask',
  keys: 'Alt+L',
  run: () => {
    sidePane.value = 'experiment';
    requestAnimationFrame(() => document.querySelector<HTMLElement>('.instrument')?.focus());
  },
};

function run(): void {
  if (experiment.target.value) return attempt(experiment.run());
  sidePane.value = 'experiment';
  chooseTarget();
}

export function runActions() {
  const [state, isRunning] = [experiment.runState.value, experiment.isRunning.value];
  return {
    run: { label: 'Run', icon: 'play', keys: 'Alt+G', disabled: isRunning, run },
    stop: {
      label: state === 'stopping' ? 'Force stop' : 'Stop',
      icon: 'stop',
      keys: 'Alt+S',
      disabled: !isRunning,
      run: () => attempt(experiment.stop()),
    },
    reset: {
      label: 'Reset collected data',
      icon: 'reset',
      keys: 'Alt+R',
      disabled: state === 'idle',
      run: () => attempt(experiment.reset()),
    },
  } satisfies Record<string, Action>;
}

import * as experiment from '../../state/experiment';
import { attempt } from '../../state/notices';
import { sidePane } from '../../state/shell';
import type { Action } from '../kit/action';
import { confirm } from '../kit/dialog';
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

async function reset(): Promise<void> {
  const detail = 'It is still running. What it has recorded is kept among the runs.';
  if (
    !experiment.isRunning.value ||
    (await confirm('Stop the experiment?', detail, { yes: 'Stop and reset' }))
  )
    await experiment.reset();
}

export function runActions() {
  const [state, isRunning] = [experiment.runState.value, experiment.isRunning.value];
  const canForce = experiment.canForceStop.value;
  return {
    run: { label: 'Run', icon: 'play', keys: 'Alt+G', disabled: isRunning, run },
    stop: {
      label: canForce ? 'Force stop' : 'Stop',
      icon: 'stop',
      keys: 'Alt+S',
      disabled: state !== 'running' && !canForce,
      run: () => attempt(experiment.stop()),
    },
    reset: {
      label: 'Reset',
      icon: 'reset',
      keys: 'Alt+R',
      disabled: state === 'idle',
      run: () => attempt(reset()),
    },
  } satisfies Record<string, Action>;
}

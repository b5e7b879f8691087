/** The runs of experiments that the server has kept. */
import { signal } from '@preact/signals';
import * as api from '../api/runs';
import { openTrace } from '../api/traces';
import { chosenBase } from './compare';
import { refreshRun, runState } from './experiment';
import { poll } from './poll';
import { LOADING, type Resource, settle } from './resource';
import { sidePane, tab } from './shell';
import { refreshTraces, showTrace, traceId } from './traces';

const POLL_MS = 2000;

export const runs = signal<Resource<{ runs: readonly api.KeptRun[] }>>(LOADING);

export const refreshRuns = poll(async () => {
  if (sidePane.value === 'experiment' && !document.hidden)
    runs.value = await settle(api.listRuns());
  return POLL_MS;
});

runState.subscribe(() => void refreshRuns());

/** For work that may take a run away, and close its trace. */
export const changeRuns = (work: Promise<unknown>): Promise<unknown> =>
  work.finally(() => Promise.all([refreshRuns(), refreshRun(), refreshTraces()]));

/** The trace on screen stays there, and the run becomes its base. */
export async function compareWith({ path }: api.KeptRun): Promise<void> {
  const shown = traceId.value;
  const { id } = await openTrace(path);
  await showTrace(shown ?? id);
  chosenBase.value = { trace: id };
  tab.value = 'compare';
}

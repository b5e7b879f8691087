import type { Experiment } from './experiments';
import { request } from './http';
import type { Deleted, Entry, ProjectTrace } from './projects';

export interface KeptRun extends ProjectTrace {
  readonly id: string;
  readonly started_ms: number;
  readonly experiment?: Experiment;
  readonly status?: number;
}

export const listRuns = () => request<{ runs: KeptRun[] }>('GET', 'runs');
export const deleteRun = (run: string) =>
  request<Deleted>('POST', 'runs/delete', { body: { run } });
export const moveRun = (run: string, to: Required<Entry>) =>
  request('POST', 'runs/move', { body: { run, ...to } });

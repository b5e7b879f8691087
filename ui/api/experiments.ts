import { askAgent } from './hosts';
import { request } from './http';

export interface ExecutableTarget {
  readonly kind: 'executable';
  readonly path: string;
  readonly arguments?: string;
  readonly directory?: string;
}

export interface JavaTarget {
  readonly kind: 'java';
  readonly jar: string;
  readonly jvm?: string;
  readonly options?: string;
  readonly main_class?: string;
  readonly arguments?: string;
  readonly directory?: string;
}

/** With no `host`, it is on this machine. */
export type Target = { readonly host?: string } & (
  ExecutableTarget | JavaTarget | { readonly kind: 'process'; readonly pid: number }
);

export interface Experiment {
  readonly name?: string;
  readonly instruments: readonly string[];
  readonly target: Target;
}

export interface Run {
  readonly state: 'idle' | 'running' | 'stopping' | 'finished';
  readonly experiment?: Experiment;
  readonly trace?: number;
  readonly status?: number;
  readonly output: string;
  readonly output_end: number;
  readonly output_skipped: number;
}

export interface Instrument {
  readonly id: string;
  readonly name: string;
  readonly description?: string;
  readonly icon_data?: string;
  readonly unavailable?: string;
  readonly script?: string;
  readonly collector?: string;
}

export interface Saved {
  readonly experiments: readonly (Experiment & { readonly name: string })[];
  readonly problems: readonly string[];
}

export interface Folder {
  readonly path: string;
  readonly parent?: string;
  readonly cut: boolean;
  readonly entries: readonly {
    name: string;
    kind: 'folder' | 'trace' | 'executable' | 'file';
    size: number;
    modified_s: number;
  }[];
}

export interface Process {
  readonly pid: number;
  readonly name: string;
  readonly user: string;
  readonly command: string;
}

export const getRun = (output: number) => request<Run>('GET', 'run', { query: { output } });
export const startRun = (body: Experiment) => request<Run>('POST', 'run', { body });
export const stopRun = () => request<Run>('POST', 'run/stop');
export const resetRun = () => request<Run>('DELETE', 'run');

export const listSaved = () => request<Saved>('GET', 'experiments');
export const saveExperiment = (body: Experiment, replace: boolean) =>
  request<Saved>('POST', 'experiments', { body, query: { new: replace ? undefined : 1 } });
export const deleteExperiment = (name: string) =>
  request<Saved>('DELETE', 'experiments', { query: { name } });

export const listInstruments = () => request<{ instruments: Instrument[] }>('GET', 'instruments');

async function lookUp<T>(host: string | undefined, route: string, verb: string, query = {}) {
  return host ? (await askAgent<T>(host, verb, query)).result : request<T>('GET', route, { query });
}

export const listProcesses = (host?: string) =>
  lookUp<{ processes: Process[] }>(host, 'processes', 'processes');
export const listFolder = (path: string, host?: string) =>
  lookUp<Folder>(host, 'files', 'list', { path: path || undefined });
export const listMainClasses = (query: { path: string; host?: string }, signal: AbortSignal) =>
  request<{ main_class?: string; classes: string[] }>('GET', 'jar', { query, signal });

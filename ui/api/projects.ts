import { request } from './http';

export interface ProjectTrace {
  readonly name: string;
  readonly path: string;
  readonly link?: string;
  readonly state: 'complete' | 'live' | 'partial' | 'missing';
  readonly bytes: number;
}

export interface Project {
  readonly name: string;
  readonly path: string;
  readonly traces: readonly ProjectTrace[];
}

/** Without `trace`, the project itself. */
export interface Entry {
  readonly project: string;
  readonly trace?: string;
}

export type Import = Required<Entry> & { path: string } & ({ link: boolean } | { host: string });

/** `left` is a folder that stays, since it holds files that are no part of a trace. */
export interface Deleted {
  readonly left?: string;
}

export const listProjects = () => request<{ projects: Project[] }>('GET', 'projects');
export const createProject = (project: string) =>
  request('POST', 'projects', { body: { project } });
export const importTrace = (body: Import) => request('POST', 'projects/import', { body });
export const renameEntry = (entry: Entry, name: string) =>
  request('POST', 'projects/rename', { body: { ...entry, name } });
export const deleteEntry = (body: Entry) => request<Deleted>('POST', 'projects/delete', { body });

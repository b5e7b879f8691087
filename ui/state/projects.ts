import { signal } from '@preact/signals';
import { type Deleted, type Project, listProjects } from '../api/projects';
import { notify } from './notices';
import { poll } from './poll';
import { LOADING, type Resource, settle } from './resource';
import { sidePane } from './shell';

const POLL_MS = 2000;

export const projects = signal<Resource<{ projects: readonly Project[] }>>(LOADING);

export const refreshProjects = poll(async () => {
  if (sidePane.value === 'projects' && !document.hidden)
    projects.value = await settle(listProjects());
  return POLL_MS;
});

export function tellWhatIsLeft({ left }: Deleted): void {
  if (left) notify('info', `${left} stays, with the files that are no part of a trace.`);
}

export const changeProjects = (work: Promise<unknown>): Promise<unknown> =>
  work.finally(refreshProjects);

/** The saved hosts, their connections, and what ssh is asking. */
import { batch, signal } from '@preact/signals';
import * as api from '../api/hosts';
import { Machine } from './control';
import { notify } from './notices';
import { poll } from './poll';
import { settle, valueOf } from './resource';

const CONNECTING_POLL_MS = 100;
const IDLE_POLL_MS = 1000;

export const hosts = signal<readonly api.Host[]>([]);
export const hostProblems = signal<readonly string[]>([]);
export const questions = signal<readonly api.Question[]>([]);

let connecting = 0;
let lastNoticeId = 0;

export const refreshHosts = poll(async () => {
  // The poll of traces reports a server that is gone.
  const listed = valueOf(await settle(api.listHosts()));
  const asked = valueOf(await settle(api.listQuestions()));
  batch(() => {
    if (listed && JSON.stringify(listed.hosts) !== JSON.stringify(hosts.value))
      hosts.value = listed.hosts;
    if (listed && listed.problems.join() !== hostProblems.value.join())
      hostProblems.value = listed.problems;
    if (asked) questions.value = asked.questions;
  });
  for (const { id, text } of asked?.notices ?? []) {
    if (id > lastNoticeId) notify('info', text);
    lastNoticeId = Math.max(lastNoticeId, id);
  }
  return connecting || questions.value.length ? CONNECTING_POLL_MS : IDLE_POLL_MS;
});

export const isConnected = (name: string): boolean =>
  hosts.value.some((host) => host.name === name && host.state === 'connected');

export const canTrace = (name: string): boolean =>
  isConnected(name) &&
  hosts.value.some((host) => host.name === name && host.subsystems.includes('tracing'));

const machines = new Map<string, Machine>();

export function machineOf(name: string): Machine {
  const machine = machines.get(name) ?? new Machine(name, () => canTrace(name));
  machines.set(name, machine);
  return machine;
}

/** The list shows the outcome by the time this resolves. */
export async function changeHosts(work: Promise<unknown>): Promise<void> {
  try {
    await work;
  } finally {
    await refreshHosts();
  }
}

/** ssh may have questions meanwhile. */
async function whileConnecting(work: Promise<unknown>): Promise<void> {
  connecting++;
  void refreshHosts();
  await changeHosts(work.finally(() => connecting--));
}

export async function connect(name: string): Promise<void> {
  await whileConnecting(api.connect(name));
  await machineOf(name).refresh();
}

/** Have the rest of a trace delivered, by whichever hosts it comes from. */
export const resume = (path: string) => whileConnecting(api.resumeTrace(path));

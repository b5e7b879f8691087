/** The experiment being put together, and the run that the server has. */
import { batch, computed, effect, signal } from '@preact/signals';
import * as api from '../api/experiments';
import { isConnected } from './hosts';
import { outputOn } from './job';
import { poll } from './poll';
import { LOADING, type Resource, settle, valueOf } from './resource';
import { tab } from './shell';
import { refreshTraces, showTrace } from './traces';

const RUNNING_POLL_MS = 100;
const IDLE_POLL_MS = 2000;
const FORCE_STOP_DELAY_MS = 1500;
const OUTPUT_LIMIT = 200_000;

/** What `record` takes when nothing is named. To the user it is one more instrument. */
const DEFAULT_SET: api.Instrument = {
  id: 'default',
  name: 'Standard set',
  collector: 'default',
  description: 'Tracepoints, stack samples, system calls and scheduling',
};

export const target = signal<api.Target | undefined>(undefined);
export const chosenInstruments = signal<readonly string[]>([]);
export const savedName = signal('');
export const library = signal<Resource<readonly api.Instrument[]>>(LOADING);
export const saved = signal<Resource<api.Saved>>(LOADING);
export const runState = signal<api.Run['state']>('idle');
export const exitStatus = signal<number | undefined>(undefined);
export const runTraceId = signal<number | undefined>(undefined);
export const output = signal({ text: '', isCut: false });

export const isRunning = computed(
  () => runState.value === 'running' || runState.value === 'stopping',
);

/** By `record`'s exit status. */
export const couldNotRun = computed(() => [125, 126, 127].includes(exitStatus.value ?? 0));

/** Not at once, or a second click on Stop would kill a program that is ending by itself. */
export const canForceStop = signal(false);

effect(() => {
  canForceStop.value = false;
  if (runState.value !== 'stopping') return undefined;
  const timer = setTimeout(() => (canForceStop.value = true), FORCE_STOP_DELAY_MS);
  return () => clearTimeout(timer);
});

export const instrumentById = (id: string): api.Instrument =>
  valueOf(library.value)?.find((instrument) => instrument.id === id) ?? { id, name: id };

export function loadExperiment(experiment: api.Experiment): void {
  batch(() => {
    target.value = experiment.target;
    chosenInstruments.value = experiment.instruments;
    savedName.value = experiment.name ?? '';
  });
}

let outputEnd = 0;
/** An answer about an earlier run must not be taken for this one. */
let runNumber = 0;

function absorb(run: api.Run): void {
  const text = (run.state === 'idle' ? '' : output.value.text) + run.output;
  const isCut = output.value.isCut || run.output_skipped > 0 || text.length > OUTPUT_LIMIT;
  outputEnd = run.output_end;
  batch(() => {
    if (text !== output.value.text) output.value = { text: text.slice(-OUTPUT_LIMIT), isCut };
    if (run.experiment && !target.value) loadExperiment(run.experiment);
    if (run.status && exitStatus.value === undefined) tab.value ??= 'output';
    runState.value = run.state;
    exitStatus.value = run.status;
    runTraceId.value = run.trace;
  });
}

export const refreshRun = poll(async () => {
  const asked = runNumber;
  // The poll of traces reports a server that is gone.
  const run = valueOf(await settle(api.getRun(outputEnd)));
  if (run && asked === runNumber) absorb(run);
  return isRunning.value ? RUNNING_POLL_MS : IDLE_POLL_MS;
});

function beginAfresh(run: api.Run): void {
  runNumber++;
  output.value = { text: '', isCut: false };
  absorb(run);
  void refreshRun();
}

function draft(): api.Experiment {
  if (!target.value) throw new Error('Choose a target first.');
  return { target: target.value, instruments: chosenInstruments.value };
}

export async function run(): Promise<void> {
  const started = await api.startRun(draft());
  beginAfresh(started);
  tab.value = 'output';
  if (started.trace !== undefined) await showTrace(started.trace);
}

let isAskingToStop = false;

export async function stop(): Promise<void> {
  if (isAskingToStop) return;
  isAskingToStop = true;
  try {
    await api.stopRun();
    await refreshRun();
  } finally {
    isAskingToStop = false;
  }
}

export async function reset(): Promise<void> {
  beginAfresh(await api.resetRun());
  await refreshTraces();
}

export function addInstrument(id: string): void {
  if (!chosenInstruments.value.includes(id))
    chosenInstruments.value = [...chosenInstruments.value, id];
}

export function removeInstrument(id: string): void {
  chosenInstruments.value = chosenInstruments.value.filter((other) => other !== id);
}

/** The host of the target, once it can be asked. */
const reachedHost = computed(() => {
  const host = target.value?.host;
  return host && isConnected(host) ? host : undefined;
});

/** A host is sent the user's own instruments, but whether the others can run is for it to say. */
async function listInstruments(host?: string): Promise<api.Instrument[]> {
  const { instruments } = await api.listInstruments();
  if (!host) return instruments;
  const listed = await outputOn(host, 'instruments', '--json');
  const there = JSON.parse(listed) as { name: string; reason: string | null }[];
  return instruments.map((instrument) => ({
    ...instrument,
    unavailable: there.find(({ name }) => name === instrument.id)?.reason ?? undefined,
  }));
}

export async function refreshLibrary(): Promise<void> {
  const host = reachedHost.peek();
  const listed = await settle(listInstruments(host).then((all) => [DEFAULT_SET, ...all]));
  if (host === reachedHost.peek()) library.value = listed;
}

export const keepLibraryLoaded = () => reachedHost.subscribe(() => void refreshLibrary());

export async function refreshSaved(): Promise<void> {
  saved.value = await settle(api.listSaved());
}

export async function save(name: string, replace: boolean): Promise<void> {
  saved.value = { kind: 'ready', value: await api.saveExperiment({ ...draft(), name }, replace) };
  savedName.value = name;
}

export async function deleteSaved(name: string): Promise<void> {
  saved.value = { kind: 'ready', value: await api.deleteExperiment(name) };
}

/** The traces that the server has open, and the lanes of the one on screen. */
import { batch, computed, signal } from '@preact/signals';
import * as api from '../api/traces';
import { poll } from './poll';
import { reasonOf } from './resource';

const GROWING_POLL_MS = 25;
const SETTLED_POLL_MS = 1000;
/** A live trace's counts and scales change all the time, and a thousand lanes are slow to list. */
const LANES_POLL_MS = 100;
const LANES_PER_MS = 4;

/** Undefined until the server first answers. */
export const traces = signal<readonly api.Trace[] | undefined>(undefined);
export const chosenTraceId = signal<number | undefined>(undefined);
export const connectionProblem = signal<string | undefined>(undefined);
const lanes = signal<{ trace: number; version: number; groups: api.Group[] } | undefined>(
  undefined,
);

export const trace = computed(
  () => traces.value?.find(({ id }) => id === chosenTraceId.value) ?? traces.value?.at(-1),
);
export const traceId = computed(() => trace.value?.id);
export const isLive = computed(() => trace.value?.state === 'live');
export const hasLoss = computed(() => !!trace.value?.discarded);
export const isGrowing = computed(() =>
  ['waiting', 'reading', 'live'].includes(trace.value?.state ?? ''),
);

/** Undefined while they load. */
export const groups = computed(() =>
  lanes.value?.trace === traceId.value ? lanes.value?.groups : undefined,
);
export const lanesById = computed(
  () =>
    new Map(
      groups.value?.flatMap((group) => group.lanes.map((lane) => [lane.id, { group, lane }])),
    ),
);

let lanesDueAtMs = 0;

async function updateLanes({ id, lanes_version, state }: api.Trace): Promise<void> {
  const known = lanes.value?.trace === id ? lanes.value : undefined;
  if (state === 'failed' || known?.version === lanes_version) return;
  if (known && isGrowing.value && performance.now() < lanesDueAtMs) return;
  lanes.value = { trace: id, ...(await api.getLanes(id, {})) };
  lanesDueAtMs = performance.now() + LANES_POLL_MS + lanesById.value.size / LANES_PER_MS;
}

export const refreshTraces = poll(async () => {
  try {
    const answer = await api.listTraces();
    batch(() => {
      if (JSON.stringify(answer.traces) !== JSON.stringify(traces.value))
        traces.value = answer.traces;
      connectionProblem.value = undefined;
    });
    if (trace.value) await updateLanes(trace.value);
    return isGrowing.value && !document.hidden ? GROWING_POLL_MS : SETTLED_POLL_MS;
  } catch (error) {
    connectionProblem.value = reasonOf(error);
    return SETTLED_POLL_MS;
  }
});

export async function showTrace(id: number): Promise<void> {
  chosenTraceId.value = id;
  await refreshTraces();
}

export async function openTrace(path: string): Promise<void> {
  await showTrace((await api.openTrace(path)).id);
}

export async function closeTrace(id: number): Promise<void> {
  await api.closeTrace(id);
  await refreshTraces();
}

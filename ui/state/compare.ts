/** What the trace on screen, or its selected range, is compared with. */
import { computed, signal } from '@preact/signals';
import type { TimeRange } from '../model/viewport';
import { traceId, traces } from './traces';

export interface Base {
  readonly trace: number;
  readonly range?: TimeRange;
}

export const chosenBase = signal<Base | undefined>(undefined);

/** Failing a choice that is still open, the first other trace. */
const defaultTrace = computed(() => traces.value?.find(({ id }) => id !== traceId.value)?.id);
const isChoiceOpen = computed(() => traces.value?.some(({ id }) => id === chosenBase.value?.trace));

export const base = computed<Base | undefined>(() => {
  if (isChoiceOpen.value) return chosenBase.value;
  return defaultTrace.value === undefined ? undefined : { trace: defaultTrace.value };
});

/** The spans behind one bar of a histogram, and the one of them that is being explained. */
import { batch, computed, effect, signal, untracked } from '@preact/signals';
import * as api from '../api/why';
import { chainOf, threadsOf } from '../model/chain';
import { follow, valueOf } from './resource';
import { scope } from './selection';
import { tab } from './shell';
import { traceId } from './traces';
import { onlyThreads, zoomTo } from './view';

/** Spans of this name that took from 2 ** power ns up to twice that. */
export const bar = signal<{ name: string; power: number } | undefined>(undefined);
/** When the chosen one began. */
export const chosenAt = signal<number | undefined>(undefined);
export const hidesOtherThreads = signal(true);

export const spanList = follow<api.SpanList>(() => {
  const [trace, wanted, between] = [traceId.value, bar.value, scope.value];
  if (trace === undefined || !wanted) return undefined;
  const { name, power } = wanted;
  const [least, below] = [power ? 1n << BigInt(power) : 0, 2n << BigInt(power)];
  const query = { ...between, name, least: String(least), below: String(below) };
  return (...controls) => api.getSpans(trace, query, ...controls);
});

const listed = computed(() => spanList.value && valueOf(spanList.value)?.spans);
export const chosen = computed(() => listed.value?.find(({ at }) => at === chosenAt.value));

export const explanation = follow<api.Explained>(() => {
  const [trace, span, name] = [traceId.value, chosen.value, bar.value?.name];
  if (trace === undefined || !span || name === undefined) return undefined;
  return (...controls) => api.getWhy(trace, { name, id: span.id, at: span.at }, ...controls);
});

export const chain = computed(() => {
  const answer = explanation.value && valueOf(explanation.value);
  return answer && chainOf(answer);
});

export function chooseSpan({ at, length }: api.ListedSpan): void {
  chosenAt.value = at;
  zoomTo({ startNs: at, endNs: at + length });
}

export function openBar(name: string, power: number): void {
  batch(() => {
    bar.value = { name, power };
    chosenAt.value = undefined;
    tab.value = 'why';
  });
}

export function closeBar(): void {
  batch(() => {
    bar.value = chosenAt.value = undefined;
    if (tab.value === 'why') tab.value = 'reports';
  });
}

effect(() => {
  const slowest = listed.value?.[0];
  untracked(() => slowest && chosenAt.value === undefined && chooseSpan(slowest));
});

// While the next answer loads, the lanes stay as they are.
effect(() => {
  if (!chosen.value || !hidesOtherThreads.value) onlyThreads.value = undefined;
  else if (chain.value) onlyThreads.value = threadsOf(chain.value);
});

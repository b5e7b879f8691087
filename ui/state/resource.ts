import { type ReadonlySignal, effect, signal } from '@preact/signals';
import { useEffect, useState } from 'preact/hooks';
import type { OnProgress } from '../api/http';

export type Resource<T> =
  | { readonly kind: 'loading'; readonly progress?: number }
  | { readonly kind: 'ready'; readonly value: T }
  | { readonly kind: 'failed'; readonly reason: string };

export const LOADING = { kind: 'loading' } as const;

export const reasonOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

export const valueOf = <T>(resource: Resource<T>): T | undefined =>
  resource.kind === 'ready' ? resource.value : undefined;

export async function settle<T>(promise: Promise<T>): Promise<Resource<T>> {
  try {
    return { kind: 'ready', value: await promise };
  } catch (error) {
    return { kind: 'failed', reason: reasonOf(error) };
  }
}

type Load<T> = (signal: AbortSignal, onProgress: OnProgress) => Promise<T>;

/** Returns a function that cancels it. */
function start<T>(load: Load<T>, show: (resource: Resource<T>) => void): () => void {
  const request = new AbortController();
  const tell = (resource: Resource<T>) => {
    if (!request.signal.aborted) show(resource);
  };
  void settle(load(request.signal, (progress) => tell({ ...LOADING, progress }))).then(tell);
  return () => request.abort();
}

/** Loads whenever `inputs` change, and cancels a request that has become stale. */
export function useResource<T>(load: Load<T>, inputs: readonly unknown[]): Resource<T> {
  const [answer, setAnswer] = useState<{ inputs: readonly unknown[]; resource: Resource<T> }>();
  useEffect(() => start(load, (resource) => setAnswer({ inputs, resource })), inputs);
  return answer?.inputs.every((input, i) => input === inputs[i]) ? answer.resource : LOADING;
}

/** The same outside a component: loads whenever a signal that `plan` reads changes. */
export function follow<T>(
  plan: () => Load<T> | undefined,
): ReadonlySignal<Resource<T> | undefined> {
  const answer = signal<Resource<T> | undefined>(undefined);
  effect(() => {
    const load = plan();
    answer.value = load && LOADING;
    return load && start(load, (resource) => (answer.value = resource));
  });
  return answer;
}

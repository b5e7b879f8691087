import { type ReadonlySignal, effect, signal } from '@preact/signals';
import { useEffect, useState } from 'preact/hooks';

export type Resource<T> =
  | { readonly kind: 'loading' }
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

/** Loads whenever `inputs` change, and cancels a request that has become stale. */
export function useResource<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: readonly unknown[],
): Resource<T> {
  const [answer, setAnswer] = useState<{ inputs: readonly unknown[]; resource: Resource<T> }>();
  useEffect(() => {
    const request = new AbortController();
    void settle(load(request.signal)).then((resource) => {
      if (!request.signal.aborted) setAnswer({ inputs, resource });
    });
    return () => request.abort();
  }, inputs);
  return answer?.inputs.every((input, i) => input === inputs[i]) ? answer.resource : LOADING;
}

/** The same outside a component: loads whenever a signal that `plan` reads changes. */
export function follow<T>(
  plan: () => ((signal: AbortSignal) => Promise<T>) | undefined,
): ReadonlySignal<Resource<T> | undefined> {
  const answer = signal<Resource<T> | undefined>(undefined);
  effect(() => {
    const load = plan();
    answer.value = load && LOADING;
    if (!load) return undefined;
    const request = new AbortController();
    void settle(load(request.signal)).then((resource) => {
      if (!request.signal.aborted) answer.value = resource;
    });
    return () => request.abort();
  });
  return answer;
}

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

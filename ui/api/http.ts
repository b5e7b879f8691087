export type Query = Readonly<Record<string, string | number | undefined>>;

/** Told how far the server has read, from 0 to 1. */
export type OnProgress = (progress: number) => void;

const PROGRESS_PERIOD_MS = 250;

interface Options {
  readonly query?: Query;
  readonly body?: unknown;
  readonly signal?: AbortSignal;
}

/** The server was reached, and said no. */
export class HttpError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Fails with a message that is fit to show. docs/web-api.md describes the routes. */
export async function request<T>(
  method: 'GET' | 'POST' | 'DELETE',
  route: string,
  { query = {}, body, signal }: Options = {},
): Promise<T> {
  const url = new URL(`api/v1/${route}`, location.href);
  for (const [name, value] of Object.entries(query))
    if (value !== undefined && value !== '') url.searchParams.set(name, String(value));
  const token = new URLSearchParams(location.search).get('token') ?? '';
  const response = await fetch(url, {
    method,
    signal,
    headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' },
    body: body === undefined ? undefined : JSON.stringify(body),
  }).catch(() => {
    throw new Error('Tracelight is not answering. Is it still running?');
  });
  const answer: unknown = await response.json();
  if (!response.ok) throw new HttpError((answer as { error: string }).error, response.status);
  return answer as T;
}

/** For a route that reads facts, which may take seconds. */
export async function requestWithProgress<T>(
  method: 'GET' | 'POST',
  route: string,
  options: Options,
  onProgress?: OnProgress,
): Promise<T> {
  if (!onProgress) return request(method, route, options);
  // Other pages use the same server.
  const ticket = 1 + Math.floor(Math.random() * 2 ** 52);
  const polling = new AbortController();
  const poll = async () => {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, PROGRESS_PERIOD_MS));
      const { progress } = await request<{ progress: number | null }>('GET', 'progress', {
        query: { ticket },
        signal: polling.signal,
      });
      if (progress !== null && !polling.signal.aborted) onProgress(progress);
    }
  };
  // It ends by being aborted. If the server has gone, the request itself says so.
  poll().catch(() => undefined);
  try {
    return await request(method, route, { ...options, query: { ...options.query, ticket } });
  } finally {
    polling.abort();
  }
}

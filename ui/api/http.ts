export type Query = Readonly<Record<string, string | number | undefined>>;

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

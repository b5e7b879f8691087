/** Hosts, and the verbs of docs/agent-protocol.md. */
import { request } from './http';

/** The name of the machine that the server is on. */
export const LOCAL = 'local';

export const SUBSYSTEMS = ['tracing', 'files', 'processes', 'shells', 'terminals'] as const;
export type Subsystem = (typeof SUBSYSTEMS)[number];

export interface HostSettings {
  readonly name: string;
  readonly address: string;
  readonly user?: string;
  readonly port?: number;
  readonly description?: string;
  readonly program?: string;
  readonly sudo: boolean;
  readonly verify_key: boolean;
  readonly subsystems: readonly Subsystem[];
}

export interface Host extends HostSettings {
  readonly state: 'disconnected' | 'connecting' | 'connected' | 'cut';
  readonly problem?: string;
  readonly facts?: Readonly<Record<'tracelight' | 'user' | 'hostname' | 'system', string>>;
}

export interface Question {
  readonly id: number;
  readonly text: string;
  /** It takes a yes, and no password. */
  readonly confirm?: boolean;
}

export const listHosts = () => request<{ hosts: Host[]; problems: string[] }>('GET', 'hosts');
export const saveHost = (body: HostSettings, replace: boolean) =>
  request('POST', 'hosts', { body, query: { replace: replace ? 1 : undefined } });
export const removeHost = (host: string) => request('DELETE', 'hosts', { query: { host } });
export const connect = (host: string) => request('POST', 'hosts/connect', { query: { host } });
export const disconnect = (host: string) =>
  request('POST', 'hosts/disconnect', { query: { host } });

export const resumeTrace = (path: string) => request('POST', 'hosts/resume', { body: { path } });
export const abandonTrace = (path: string) => request('POST', 'hosts/abandon', { body: { path } });
export const redirectSpool = (host: string, spool: string, path: string) =>
  request('POST', 'hosts/redirect', { body: { host, spool, path } });

export const listQuestions = () =>
  request<{ questions: Question[]; notices: Question[] }>('GET', 'questions');
/** With no answer, it is called off. */
export const answerQuestion = (id: number, answer?: string) =>
  request('POST', 'questions', { body: { id, answer } });

/** The agent was reached, and said no. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}

export const isRefusal = (error: unknown, code: string): boolean =>
  error instanceof Refusal && error.code === code;

const toHex = (bytes: Uint8Array) =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

const fromHex = (hex: string) =>
  Uint8Array.from({ length: hex.length / 2 }, (_, i) => parseInt(hex.slice(2 * i, 2 * i + 2), 16));

interface Answer<T> {
  readonly result: T;
  readonly data: Uint8Array<ArrayBuffer>;
}

export async function askAgent<T>(
  host: string,
  verb: string,
  members: object = {},
  { data, signal }: { data?: Uint8Array; signal?: AbortSignal } = {},
): Promise<Answer<T>> {
  const reply = await request<
    { result: T; data: string } | { error: { code: string; message: string } }
  >('POST', 'agent', {
    query: { host },
    body: { verb, ...members, data: data && toHex(data) },
    signal,
  });
  if ('error' in reply) throw new Refusal(reply.error.message, reply.error.code);
  return { result: reply.result, data: fromHex(reply.data) };
}

export const PART_BYTES = 2 ** 20;

interface Part {
  readonly size: number;
  readonly more: boolean;
  readonly inode: string;
  readonly modified: string;
  readonly digest: string;
}

export const readPart = (host: string, path: string, offset: number) =>
  askAgent<Part>(host, 'read', { path, offset });

/** A file may grow meanwhile, as a log does. Any other change would give a mix of two files. */
export async function readFile(host: string, path: string): Promise<Blob> {
  const parts: Blob[] = [];
  let before: Part | undefined;
  for (let offset = 0; ;) {
    const { result, data } = await readPart(host, path, offset);
    const isRewritten = result.size === before?.size && result.modified !== before.modified;
    if (before && (result.inode !== before.inode || result.size < before.size || isRewritten))
      throw new Error(`${path} changed while it was being read. Try again.`);
    parts.push(new Blob([data]));
    offset += data.length;
    if (!data.length) return new Blob(parts);
    before = result;
  }
}

/**
 * The file appears whole or not at all. With `digest`, of an earlier read, the one that is there is
 * replaced only if it is unchanged.
 */
export async function writeFile(
  host: string,
  path: string,
  content: Blob,
  terms: { replace?: boolean; digest?: string } = {},
): Promise<void> {
  let upload: number | undefined;
  try {
    for (let offset = 0, more = true; more; offset += PART_BYTES) {
      const data = new Uint8Array(await content.slice(offset, offset + PART_BYTES).arrayBuffer());
      more = offset + PART_BYTES < content.size;
      const members = { path, upload, offset, more, ...terms };
      ({ upload } = (
        await askAgent<{ upload?: number }>(host, 'upload', members, { data })
      ).result);
    }
  } catch (error) {
    if (upload) void askAgent(host, 'drop-upload', { upload }).catch(() => undefined);
    if (!isRefusal(error, 'unknown-verb')) throw error;
    throw new Error(`Tracelight on ${host} is too old to write a file safely. Upgrade it there.`);
  }
}

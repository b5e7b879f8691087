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
}

export const listHosts = () => request<{ hosts: Host[]; problems: string[] }>('GET', 'hosts');
export const saveHost = (body: HostSettings, replace: boolean) =>
  request('POST', 'hosts', { body, query: { replace: replace ? 1 : undefined } });
export const removeHost = (host: string) => request('DELETE', 'hosts', { query: { host } });
export const connect = (host: string) => request('POST', 'hosts/connect', { query: { host } });
export const disconnect = (host: string) =>
  request('POST', 'hosts/disconnect', { query: { host } });

export const listQuestions = () => request<{ questions: Question[] }>('GET', 'questions');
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

const PART_BYTES = 2 ** 20;

/** Stops after the part that reaches `limit`. */
export async function readFile(host: string, path: string, limit = Infinity): Promise<Blob> {
  const parts: Blob[] = [];
  for (let offset = 0; offset < limit;) {
    const { data } = await askAgent(host, 'read', { path, offset });
    if (!data.length) break;
    parts.push(new Blob([data]));
    offset += data.length;
  }
  return new Blob(parts);
}

export async function writeFile(host: string, path: string, content: Blob, replace: boolean) {
  for (let offset = 0; offset < content.size || !offset; offset += PART_BYTES) {
    const data = new Uint8Array(await content.slice(offset, offset + PART_BYTES).arrayBuffer());
    await askAgent(host, 'write', { path, offset, replace }, { data });
  }
}

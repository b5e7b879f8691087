/** The objects of docs/control-protocol.md. */
import { request } from './http';

export type Domain = 'ust' | 'kernel';

export interface Rule {
  readonly pattern: string;
  readonly kind: string;
  readonly enabled: boolean;
  readonly filter?: string;
  readonly exclusions: readonly string[];
  readonly level?: number;
  readonly level_only?: boolean;
  readonly location?: string;
}

export interface ChannelSettings {
  readonly overwrite: boolean;
  readonly subbuf_size: number;
  readonly subbuf_count: number;
  readonly flush_interval_ns: number;
}

interface Totals {
  readonly events?: number;
  readonly discarded?: number;
  readonly bytes?: number;
}

export interface Channel extends ChannelSettings, Totals {
  readonly name: string;
  readonly domain: Domain;
  readonly enabled: boolean;
  readonly contexts?: readonly string[];
  readonly rules: readonly Rule[];
}

export type ChannelEdit = Pick<Channel, 'name' | 'domain'> & Partial<Channel>;

export interface Session extends Totals {
  readonly name: string;
  /** Only once it is finished. */
  readonly id?: string;
  readonly state: 'created' | 'started' | 'paused' | 'finished';
  readonly mode: 'normal' | 'snapshot' | 'flight-recorder' | 'no-output';
  readonly path?: string;
  /** The folder here that it is streamed to. */
  readonly destination?: string;
  /** Until all of a streamed trace is here. */
  readonly delivery?: {
    readonly state: 'receiving' | 'waiting' | 'no-folder';
    readonly spool: string;
    readonly bytes: number;
  };
  readonly append: boolean;
  readonly consumers: number;
  readonly channels: readonly Channel[];
  readonly traces?: readonly string[];
  readonly warnings?: readonly string[];
  readonly failure?: string;
}

export interface EventClass {
  readonly name: string;
  readonly kind: string;
  readonly level?: number;
  readonly fields: readonly { readonly name: string; readonly type: string }[];
}

export interface ProviderTarget {
  readonly pid?: number;
  readonly uid?: number;
  readonly program?: string;
  readonly events?: readonly EventClass[];
}

export interface Provider {
  readonly name: Domain;
  readonly unavailable?: string;
  readonly targets: readonly ProviderTarget[];
}

export interface Reply<T> {
  readonly warnings: readonly string[];
  readonly result: T;
}

export async function control<T>(
  host: string | undefined,
  verb: string,
  members: object = {},
): Promise<Reply<T>> {
  const reply = await request<Reply<T> | { error: { message: string } }>('POST', 'control', {
    query: { host },
    body: { verb, ...members },
  });
  if ('error' in reply) throw new Error(reply.error.message);
  return reply;
}

/** The providers and sessions of this machine, and the changes that can be made to them. */
import { signal } from '@preact/signals';
import {
  type ChannelEdit,
  type Domain,
  type Provider,
  type Session,
  control,
} from '../api/control';
import type { RuleChange } from '../model/rules';
import { notify } from './notices';
import { poll } from './poll';
import { LOADING, type Resource, settle } from './resource';
import { sidePane } from './shell';

const POLL_MS = 1000;

/** Without these the timeline could not tell threads apart. */
const CONTEXTS: Record<Domain, readonly string[]> = {
  ust: ['vpid', 'vtid', 'procname'],
  kernel: ['pid', 'tid', 'vpid', 'vtid', 'procname'],
};

export interface Machine {
  readonly providers: readonly Provider[];
  /** The finished ones last. */
  readonly sessions: readonly Session[];
}

export type SessionSettings = Pick<Session, 'mode' | 'path' | 'append' | 'consumers'>;

export const machine = signal<Resource<Machine>>(LOADING);
export const selectedNode = signal('');

async function survey(): Promise<Machine> {
  const { providers } = (await control<Machine>('providers')).result;
  const open = (await control<Machine>('sessions')).result.sessions;
  const finished = (await control<Machine>('finished')).result.sessions;
  return { providers, sessions: [...open, ...finished] };
}

export const refreshMachine = poll(async () => {
  if (sidePane.value === 'sessions' && !document.hidden) machine.value = await settle(survey());
  return POLL_MS;
});

async function send<T>(verb: string, members: object): Promise<T> {
  const { warnings, result } = await control<T>(verb, members);
  for (const warning of warnings) notify('info', warning);
  return result;
}

/** The tree shows the outcome by the time this resolves, even if only a part succeeded. */
async function changing<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } finally {
    await refreshMachine();
  }
}

export const change = <T>(verb: string, members: object): Promise<T> =>
  changing(() => send<T>(verb, members));

export const createSession = (
  name: string | undefined,
  settings: SessionSettings,
  domain: Domain,
) =>
  change<{ session: string }>('create', {
    name,
    ...settings,
    channels: [{ name: 'channel0', domain, contexts: CONTEXTS[domain] }],
  });

export const addChannel = (session: string, domain: Domain, name: string) =>
  changing(async () => {
    await send('enable-channel', { session, channel: { name, domain } });
    for (const context of CONTEXTS[domain])
      await send('add-context', { session, domain, channel: name, context });
  });

export const changeRules = (session: string, changes: readonly RuleChange[]) =>
  changing(async () => {
    for (const { verb, members } of changes) await send(verb, { session, ...members });
  });

export const configureChannels = (session: string, edits: readonly ChannelEdit[]) =>
  changing(async () => {
    for (const { enabled, name, domain, ...settings } of edits) {
      if (Object.keys(settings).length)
        await send('configure', { session, channel: { name, domain, ...settings } });
      if (enabled) await send('enable-channel', { session, channel: { name, domain } });
      if (enabled === false) await send('disable-channel', { session, domain, channel: name });
    }
  });

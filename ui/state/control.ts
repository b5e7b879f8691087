import { signal } from '@preact/signals';
import {
  type ChannelEdit,
  type Domain,
  type EventClass,
  type Provider,
  type Session,
  control,
} from '../api/control';
import type { RuleChange } from '../model/rules';
import { notify } from './notices';
import { poll } from './poll';
import { LOADING, type Resource, settle, valueOf } from './resource';
import { sidePane } from './shell';

const POLL_MS = 1000;
const IN_EVERY_PROGRAM = /^(lttng_ust_|user_generic:)/;

/** Without these the timeline could not tell threads apart. */
const CONTEXTS: Record<Domain, readonly string[]> = {
  ust: ['vpid', 'vtid', 'procname'],
  kernel: ['pid', 'tid', 'vpid', 'vtid', 'procname'],
};

export interface Survey {
  readonly providers: readonly Provider[];
  /** The finished ones last. */
  readonly sessions: readonly Session[];
}

type SessionSettings = Pick<Session, 'mode' | 'path' | 'append' | 'consumers' | 'destination'> & {
  project?: string;
};

/** One machine's providers and sessions, and the changes that can be made to them. */
export class Machine {
  readonly survey = signal<Resource<Survey>>(LOADING);

  readonly refresh = poll(async () => {
    if (sidePane.value === 'sessions' && !document.hidden && this.canBeAsked())
      this.survey.value = await settle(this.ask());
    return POLL_MS;
  });

  /** With no `host`, it is this one. */
  constructor(
    readonly host?: string,
    private readonly canBeAsked = () => true,
  ) {}

  /** It begins the keys of its nodes in the tree. */
  get key(): string {
    return this.host === undefined ? 'here' : `host/${this.host}`;
  }

  get openSessions(): Session[] {
    return valueOf(this.survey.value)?.sessions.filter(({ state }) => state !== 'finished') ?? [];
  }

  get domains(): Domain[] {
    const providers = valueOf(this.survey.value)?.providers ?? [];
    return providers.filter(({ unavailable }) => !unavailable).map(({ name }) => name);
  }

  keyOf({ id, name }: Pick<Session, 'id' | 'name'>): string {
    return `${this.key}/${id === undefined ? `session/${name}` : `finished/${id}`}`;
  }

  /** Of one program or of all, by name; the programs' own come first. */
  async listEvents(domain: Domain, pid?: number): Promise<EventClass[]> {
    const { providers } = await this.send<Survey>('providers', { events_of: domain });
    const events = providers
      .flatMap(({ targets }) => targets)
      .filter((target) => pid === undefined || target.pid === pid)
      .flatMap((target) => target.events ?? []);
    const distinct = new Map(events.map((event) => [`${event.kind} ${event.name}`, event]));
    const rank = ({ name }: EventClass) => `${Number(IN_EVERY_PROGRAM.test(name))}${name}`;
    return [...distinct.values()].sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  }

  change<T>(verb: string, members: object): Promise<T> {
    return this.changing(() => this.send<T>(verb, members));
  }

  createSession(name: string | undefined, settings: SessionSettings, domain: Domain) {
    const channels = [{ name: 'channel0', domain, contexts: CONTEXTS[domain] }];
    return this.change<{ description: Session }>('create', { name, ...settings, channels });
  }

  addChannel(session: string, domain: Domain, name: string): Promise<void> {
    return this.changing(async () => {
      await this.send('enable-channel', { session, channel: { name, domain } });
      for (const context of CONTEXTS[domain])
        await this.send('add-context', { session, domain, channel: name, context });
    });
  }

  changeRules(session: string, changes: readonly RuleChange[]): Promise<void> {
    return this.changing(async () => {
      for (const { verb, members } of changes) await this.send(verb, { session, ...members });
    });
  }

  configureChannels(session: string, edits: readonly ChannelEdit[]): Promise<void> {
    return this.changing(async () => {
      for (const { enabled, name, domain, ...settings } of edits) {
        if (Object.keys(settings).length)
          await this.send('configure', { session, channel: { name, domain, ...settings } });
        if (enabled) await this.send('enable-channel', { session, channel: { name, domain } });
        if (enabled === false)
          await this.send('disable-channel', { session, domain, channel: name });
      }
    });
  }

  private async ask(): Promise<Survey> {
    const { providers } = (await control<Survey>(this.host, 'providers')).result;
    const open = (await control<Survey>(this.host, 'sessions')).result.sessions;
    const finished = (await control<Survey>(this.host, 'finished')).result.sessions;
    return { providers, sessions: [...open, ...finished] };
  }

  private async send<T>(verb: string, members: object): Promise<T> {
    const { warnings, result } = await control<T>(this.host, verb, members);
    for (const warning of warnings) notify('info', warning);
    const { name, delivery } = (result as { description?: Session }).description ?? {};
    if (delivery?.state === 'no-folder')
      notify(
        'error',
        `The trace of ${name ?? ''} is not delivered, since its folder is gone. It waits on ${this.host ?? ''}: choose Resume delivery in the session's menu.`,
      );
    return result;
  }

  /** The survey shows the outcome by the time this resolves, even if only a part succeeded. */
  private async changing<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } finally {
      await this.refresh();
    }
  }
}

export const thisMachine = new Machine();
export const selectedNode = signal('');

/** The control tree as data: each node with its properties and what can be done to it. */
import type { Channel, Domain, Provider, ProviderTarget, Rule, Session } from '../../api/control';
import { baseName, formatBytes, formatCount, formatDuration } from '../../model/format';
import { disabling, enabling } from '../../model/rules';
import { type Machine, type Survey, selectedNode } from '../../state/control';
import { attempt, notify } from '../../state/notices';
import { openTrace } from '../../state/traces';
import { resumeActions, undeliveredOf } from '../hosts/delivery';
import type { Action } from '../kit/action';
import { confirm, confirmDeletion, openDialog } from '../kit/dialog';
import type { Fact } from '../kit/facts';
import type { IconName } from '../kit/icon';
import type { TreeNode } from '../kit/tree';
import { ImportDialog } from '../projects/import';
import { ChannelsDialog } from './channels';
import { EventsDialog } from './events';
import { DOMAIN_NAMES, MODE_NAMES, SessionDialog } from './session';

export interface ControlNode extends TreeNode {
  readonly facts: readonly Fact[];
  readonly children?: readonly ControlNode[];
  /** What the toolbar acts on. */
  readonly session?: Session;
  /** Of it and all below it. */
  readonly machine?: Machine;
}

const STATE_TONES = { created: '', started: 'good', paused: 'caution', finished: '' };

const yesNo = (value: boolean) => (value ? 'Yes' : 'No');

const totalsOf = ({ events, discarded, bytes }: Session | Channel): Fact[] => [
  ['Events', formatCount(events ?? 0)],
  ['Lost', formatCount(discarded ?? 0)],
  ['Written', formatBytes(bytes ?? 0)],
];

export const newSessionAction = (machine: Machine, domain: Domain = 'ust'): Action => ({
  label: 'New session…',
  icon: 'plus',
  run: () => openDialog(<SessionDialog machine={machine} domain={domain} />),
});

const eventsAction = (props: Parameters<typeof EventsDialog>[0]): Action => ({
  label: 'Choose events…',
  icon: 'list',
  run: () => openDialog(<EventsDialog {...props} />),
});

async function takeSnapshot(machine: Machine, session: string, destination?: string) {
  const { path } = await machine.change<{ path: string }>('snapshot', { session });
  const place = destination ? `${destination}/${baseName(path)}` : path;
  const isHere = !machine.host || destination;
  notify('info', `The snapshot is in ${place}${isHere ? '' : ` on ${machine.host}`}`);
  if (isHere) await openTrace(place);
}

function lossOnDeleting(machine: Machine, session?: Session): string {
  const { host } = machine;
  const { path, destination } = session ?? {};
  if (session?.delivery?.state === 'no-folder')
    return `${undeliveredOf(machine, session) ?? ''} That part will be removed for good, undelivered.`;
  if (destination)
    return `It leaves this list. The trace that was streamed to ${destination} stays.`;
  if (!path) return 'It has no trace.';
  return `Its trace in ${path}${host ? ` on ${host}` : ''} will be removed for good.`;
}

/** A finished session has another key, since its name is free again. */
async function finish(machine: Machine, session: string, dropsEvents: boolean): Promise<void> {
  const detail = 'The events that are in its memory are lost, unless you take a snapshot first.';
  if (dropsEvents && !(await confirm(`Finish ${session}?`, detail, { yes: 'Finish' }))) return;
  const { description } = await machine.change<{ description: Session }>('destroy', { session });
  selectedNode.value = machine.keyOf(description);
}

/** With no session they are all disabled. */
export function sessionActions(machine: Machine, session?: Session) {
  const {
    name = '',
    state,
    mode,
    path = '',
    destination,
    delivery,
    id,
    channels = [],
    traces = [],
  } = session ?? {};
  const isOpen = state !== undefined && state !== 'finished';
  const keepsInMemory = mode === 'snapshot' || mode === 'flight-recorder';
  const written = mode === 'normal' && state !== 'created' ? path : traces.at(-1);
  const trace = destination && state !== 'created' ? destination : written;
  /** Where that trace is, unless it is here. */
  const host = destination ? undefined : machine.host;
  const action = (label: string, icon: IconName, isEnabled: boolean, run: () => void): Action => ({
    label,
    icon,
    disabled: !isEnabled,
    run,
  });
  const verb = (word: string) => () => attempt(machine.change(word, { session: name }));
  return {
    start: action('Start', 'play', isOpen && state !== 'started', verb('start')),
    pause: action('Pause', 'pause', state === 'started', verb('stop')),
    snapshot: action(
      'Take a snapshot',
      'camera',
      isOpen && state !== 'created' && keepsInMemory,
      () => attempt(takeSnapshot(machine, name, destination)),
    ),
    finish: action('Finish', 'stop', isOpen, () =>
      attempt(finish(machine, name, mode === 'snapshot' && state !== 'created')),
    ),
    view: action('View on the timeline', 'timeline', !!trace && !host, () =>
      attempt(openTrace(trace ?? '')),
    ),
    toProject: action(
      'Import to a project…',
      'download',
      !!trace && !(host && isOpen && !keepsInMemory),
      () =>
        openDialog(
          <ImportDialog
            host={host}
            path={trace}
            name={name}
            isGrowing={isOpen && (!!destination || !keepsInMemory)}
          />,
        ),
    ),
    events: {
      ...eventsAction({ machine, session: name, domain: channels[0]?.domain ?? 'ust' }),
      disabled: !isOpen,
    },
    settings: action('Settings…', 'sliders', !!session, () =>
      openDialog(<SessionDialog machine={machine} session={session} />),
    ),
    channels: action('Channels…', 'layers', isOpen, () =>
      openDialog(<ChannelsDialog machine={machine} session={name} />),
    ),
    remove: action('Delete…', 'trash', state === 'finished', () =>
      confirmDeletion(`Delete ${name}?`, lossOnDeleting(machine, session), () =>
        machine.change('delete', { id, abandon: delivery?.state === 'no-folder' || undefined }),
      ),
    ),
  };
}

function ruleNode(
  machine: Machine,
  session: Session,
  channel: Channel,
  rule: Rule,
  key: string,
): ControlNode {
  const toggle = () =>
    attempt(
      machine.changeRules(session.name, [(rule.enabled ? disabling : enabling)(channel, rule)]),
    );
  return {
    key,
    session,
    icon: 'filter',
    label: rule.pattern,
    note: rule.enabled
      ? rule.exclusions.length
        ? `but ${rule.exclusions.join(', ')}`
        : rule.filter
      : 'off',
    isDim: !rule.enabled,
    actions: [
      {
        label: rule.enabled ? 'Disable' : 'Enable',
        icon: rule.enabled ? 'close' : 'check',
        disabled: session.state === 'finished',
        run: toggle,
      },
    ],
    facts: [
      ['Kind', rule.kind],
      ['Enabled', yesNo(rule.enabled)],
      ['Filter', rule.filter],
      ['Excluded', rule.exclusions.join(', ') || undefined],
      ['Level', rule.level],
      ['Location', rule.location],
    ],
  };
}

function channelNode(machine: Machine, session: Session, channel: Channel): ControlNode {
  const { name, domain, enabled } = channel;
  const key = `${machine.keyOf(session)}/${domain}/${name}`;
  const disabled = session.state === 'finished';
  const toggle = () =>
    attempt(machine.configureChannels(session.name, [{ name, domain, enabled: !enabled }]));
  return {
    key,
    session,
    icon: 'layers',
    label: name,
    note: DOMAIN_NAMES[domain].toLowerCase(),
    isDim: !enabled,
    isFolded: true,
    children: channel.rules.map((rule, i) =>
      ruleNode(machine, session, channel, rule, `${key}/${i}`),
    ),
    actions: [
      { ...eventsAction({ machine, session: session.name, domain, channel: name }), disabled },
      sessionActions(machine, session).channels,
      {
        label: enabled ? 'Disable' : 'Enable',
        icon: enabled ? 'close' : 'check',
        disabled,
        run: toggle,
      },
    ],
    facts: [
      ['Enabled', yesNo(enabled)],
      ['Overwrite', yesNo(channel.overwrite)],
      ['Sub-buffers', `${channel.subbuf_count} of ${formatBytes(channel.subbuf_size)}`],
      ['Timer', channel.flush_interval_ns ? formatDuration(channel.flush_interval_ns) : 'Default'],
      ['Contexts', channel.contexts?.join(', ') || undefined],
      ...totalsOf(channel),
    ],
  };
}

function badgeOf({ state, failure, discarded, delivery }: Session): TreeNode['badge'] {
  if (failure) return { text: 'failed', tone: 'bad' };
  if (delivery && delivery.state !== 'receiving') return { text: 'not delivered', tone: 'bad' };
  if (delivery && state === 'finished') return { text: 'delivering', tone: 'caution' };
  if (discarded) return { text: `${state}, with loss`, tone: 'bad' };
  return { text: state, tone: STATE_TONES[state] };
}

function sessionNode(machine: Machine, session: Session): ControlNode {
  const { name, state, failure } = session;
  const { start, pause, snapshot, finish, view, events, channels, settings, toProject, remove } =
    sessionActions(machine, session);
  return {
    key: machine.keyOf(session),
    session,
    icon: 'record',
    label: name,
    badge: badgeOf(session),
    isFolded: state === 'finished',
    children: session.channels.map((channel) => channelNode(machine, session, channel)),
    actions: [
      ...resumeActions(machine, session),
      view,
      events,
      start,
      pause,
      snapshot,
      finish,
      channels,
      settings,
      toProject,
      remove,
    ],
    facts: [
      ['Failure', failure],
      ['Not delivered', undeliveredOf(machine, session)],
      ['State', state],
      ...totalsOf(session),
      ['Mode', MODE_NAMES[session.mode]],
      session.destination ? ['Streamed to', session.destination] : ['Path', session.path],
      ['Consumers', session.consumers],
      ['Append', yesNo(session.append)],
      ['Warnings', session.warnings?.join('\n') || undefined],
    ],
  };
}

function targetNode(
  machine: Machine,
  domain: Domain,
  { pid, uid, program }: ProviderTarget,
): ControlNode {
  return {
    key: `${machine.key}/provider/${domain}/${pid ?? ''}`,
    icon: pid === undefined ? 'computer' : 'terminal',
    label: program === undefined ? 'Whole system' : baseName(program),
    note: pid?.toString(),
    actions: [eventsAction({ machine, domain, pid }), newSessionAction(machine, domain)],
    facts: [
      ['Provider', DOMAIN_NAMES[domain]],
      ['Program', program],
      ['Process', pid],
      ['User', uid],
    ],
  };
}

function providerNode(machine: Machine, { name, unavailable, targets }: Provider): ControlNode {
  return {
    key: `${machine.key}/provider/${name}`,
    icon: name === 'kernel' ? 'chip' : 'code',
    label: DOMAIN_NAMES[name],
    note: unavailable ? 'unavailable' : targets.length ? undefined : 'no programs',
    isDim: !!unavailable,
    children: targets.map((target) => targetNode(machine, name, target)),
    actions: unavailable
      ? []
      : [eventsAction({ machine, domain: name }), newSessionAction(machine, name)],
    facts: [
      ['Provider', name],
      ['Unavailable', unavailable],
      [
        'Targets',
        targets.length || 'None. A program shows here while it runs, if it has tracepoints.',
      ],
    ],
  };
}

export const machineNodes = (machine: Machine, { providers, sessions }: Survey): ControlNode[] => [
  {
    key: `${machine.key}/providers`,
    icon: 'chip',
    label: 'Providers',
    children: providers.map((provider) => providerNode(machine, provider)),
    actions: [],
    facts: providers.map(({ name, unavailable }) => [
      DOMAIN_NAMES[name],
      unavailable ?? 'Available',
    ]),
  },
  {
    key: `${machine.key}/sessions`,
    icon: 'folder',
    label: 'Sessions',
    note: sessions.length ? undefined : 'none yet',
    children: sessions.map((session) => sessionNode(machine, session)),
    actions: [newSessionAction(machine)],
    facts: [['Sessions', sessions.length]],
  },
];

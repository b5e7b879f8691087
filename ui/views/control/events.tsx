/** The events that a provider has, with a tick for each that the session records. */
import { useState } from 'preact/hooks';
import type { Domain, EventClass, Session } from '../../api/control';
import { counted, includesText } from '../../model/format';
import { literalPattern } from '../../model/pattern';
import { changesToDrop, channelsOf, enabling, isRecorded } from '../../model/rules';
import type { Machine } from '../../state/control';
import { useResource, valueOf } from '../../state/resource';
import { Dialog, openDialog } from '../kit/dialog';
import { Checkbox, Choice, SearchBox, TextField } from '../kit/form';
import { LongTable } from '../kit/rows';
import { Empty, Loaded } from '../kit/status';
import { SessionDialog, domainsOf } from './session';

// prettier-ignore
const LEVELS = [
  'emerg', 'alert', 'crit', 'err', 'warning', 'notice', 'info', 'debug system', 'debug program',
  'debug process', 'debug module', 'debug unit', 'debug function', 'debug line', 'debug',
];

/** The ticks that the user has changed. */
type Ticks = ReadonlyMap<EventClass, boolean>;

async function apply(
  machine: Machine,
  session: Session,
  domain: Domain,
  wanted: string | undefined,
  ticks: Ticks,
  pattern: string,
) {
  const channels = channelsOf(session, domain);
  const channel = { domain, name: wanted ?? channels[0]?.name ?? 'channel0' };
  const having = (tick: boolean) =>
    [...ticks.keys()].filter(
      (event) => ticks.get(event) === tick && isRecorded(channels, event) !== tick,
    );
  const rules = [
    ...having(true).map(({ name, kind }) => ({ kind, pattern: literalPattern(name) })),
    ...(pattern ? [{ pattern }] : []),
  ];
  if (rules.length && !channels.length)
    await machine.addChannel(session.name, domain, channel.name);
  await machine.changeRules(session.name, [
    ...channels.flatMap((other) => changesToDrop(other, having(false))),
    ...rules.map((rule) => enabling(channel, rule)),
  ]);
}

function EventTable(props: {
  events: readonly EventClass[];
  isTicked: (event: EventClass) => boolean;
  onTick: (events: readonly EventClass[], tick: boolean) => void;
}) {
  const { events, isTicked, onTick } = props;
  const head = (
    <>
      <th class="tick">
        <Checkbox
          bare
          label="All events shown"
          checked={events.every(isTicked)}
          onChange={(tick) => onTick(events, tick)}
        />
      </th>
      <th class="event">Event</th>
      <th class="thread">{events[0]?.level === undefined ? 'Kind' : 'Level'}</th>
      <th>Fields</th>
    </>
  );
  const row = (event: EventClass) => (
    <tr key={event}>
      <td>
        <Checkbox
          bare
          label={event.name}
          checked={isTicked(event)}
          onChange={(tick) => onTick([event], tick)}
        />
      </td>
      <td onClick={() => onTick([event], !isTicked(event))}>{event.name}</td>
      <td class="muted">{LEVELS[event.level ?? -1] ?? event.kind}</td>
      <td class="muted" title={event.fields.map(({ name, type }) => `${type} ${name}`).join('\n')}>
        {event.fields.map(({ name }) => name).join(', ')}
      </td>
    </tr>
  );
  return (
    <LongTable
      label="Events"
      head={head}
      count={events.length}
      row={(i) => events[i] && row(events[i])}
    />
  );
}

function SessionChoice(props: {
  machine: Machine;
  domain: Domain;
  value?: string;
  onChange: (name: string) => void;
}) {
  if (props.value === undefined)
    return (
      <button
        type="button"
        class="button primary"
        onClick={() => openDialog(<SessionDialog machine={props.machine} domain={props.domain} />)}
      >
        First make a session…
      </button>
    );
  return (
    <label class="row muted">
      Session
      <select value={props.value} onChange={(event) => props.onChange(event.currentTarget.value)}>
        {props.machine.openSessions.map(({ name }) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

export function EventsDialog(props: {
  machine: Machine;
  domain: Domain;
  pid?: number;
  session?: string;
  channel?: string;
}) {
  const { machine } = props;
  const [domain, setDomain] = useState(props.domain);
  const [sessionName, setSessionName] = useState(props.session);
  const [search, setSearch] = useState('');
  const [pattern, setPattern] = useState('');
  const [ticks, setTicks] = useState<Ticks>(new Map());
  const session =
    machine.openSessions.find(({ name }) => name === sessionName) ?? machine.openSessions[0];
  const channels = session ? channelsOf(session, domain) : [];
  const listing = useResource(() => machine.listEvents(domain, props.pid), [domain]);
  const isTicked = (event: EventClass) => ticks.get(event) ?? isRecorded(channels, event);
  const all = valueOf(listing) ?? [];
  const shown = all.filter(({ name, kind }) => includesText(`${kind} ${name}`, search));
  const run = () =>
    session && apply(machine, session, domain, props.channel, ticks, pattern.trim());
  return (
    <Dialog
      title="Choose events"
      wide
      submit={{ label: 'Apply', disabled: !session, run }}
      footer={
        <small>
          {all.filter(isTicked).length} of {counted(all.length, 'event')} ticked
        </small>
      }
    >
      <div class="row">
        <Choice
          label="Provider"
          options={domainsOf(machine)}
          disabled={props.pid !== undefined || props.channel !== undefined || ticks.size > 0}
          value={domain}
          onChange={setDomain}
        />
        <SearchBox label="Find an event" value={search} onChange={setSearch} />
        <SessionChoice
          machine={machine}
          domain={domain}
          value={session?.name}
          onChange={setSessionName}
        />
      </div>
      <div class="well tall">
        <Loaded from={listing}>
          {() =>
            shown.length ? (
              <EventTable
                key={search}
                events={shown}
                isTicked={isTicked}
                onTick={(events, tick) =>
                  setTicks(new Map([...ticks, ...events.map((event) => [event, tick] as const)]))
                }
              />
            ) : (
              <Empty
                icon="list"
                title={all.length ? 'No such event' : 'No running program has tracepoints'}
              >
                A pattern below also takes the events of programs that start later.
              </Empty>
            )
          }
        </Loaded>
      </div>
      <TextField
        label="Also record by pattern"
        placeholder="app:*"
        value={pattern}
        onChange={setPattern}
      />
    </Dialog>
  );
}

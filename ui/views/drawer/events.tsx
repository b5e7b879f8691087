import { signal } from '@preact/signals';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { type TraceEvent, getEvents } from '../../api/traces';
import { fieldsOf, threadOf } from '../../model/event';
import { counted, formatInstant } from '../../model/format';
import { EventPages } from '../../state/event_pages';
import { picked, revealEvent } from '../../state/selection';
import { tab } from '../../state/shell';
import { palette } from '../../state/view';
import { Swatch } from '../kit/facts';
import { moveFocus } from '../kit/focus';
import { SearchBox } from '../kit/form';
import { Icon } from '../kit/icon';
import { LongTable } from '../kit/rows';
import { Empty, Loading, Problem } from '../kit/status';
import { threadScope, useScope } from './scope';

const TYPING_PAUSE_MS = 250;

/** They outlast a look at another pane. */
const text = signal('');
const pattern = signal('');
const expression = signal('');
const isBackward = signal(false);

function useSettled(typed: string): string {
  const [settled, setSettled] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return settled.trim();
}

function Row({ event }: { event?: TraceEvent }) {
  if (!event)
    return (
      <tr>
        <td colSpan={5} />
      </tr>
    );
  const describe = () => {
    revealEvent(event);
    tab.value = 'details';
  };
  return (
    <tr
      tabIndex={0}
      aria-selected={!!picked.value && 'event' in picked.value && picked.value.event === event}
      onClick={() => revealEvent(event)}
      onDblClick={describe}
      onKeyDown={({ key }) => key === 'Enter' && describe()}
    >
      <td class="number">{formatInstant(event.at)}</td>
      <td>
        <Swatch color={palette.value.colorOf(event.name)} /> {event.name}
      </td>
      <td>{threadOf(event)}</td>
      <td class="number">{event.cpu}</td>
      <td>
        {fieldsOf(event).map(([name, value], i) => (
          <span key={i} class="pair">
            <span class="muted">{name}</span> {value}{' '}
          </span>
        ))}
      </td>
    </tr>
  );
}

const Head = () => (
  <>
    <th class="number time" aria-sort={isBackward.value ? 'descending' : 'ascending'}>
      <button type="button" class="sort" onClick={() => (isBackward.value = !isBackward.value)}>
        Time <Icon name={isBackward.value ? 'down' : 'up'} />
      </button>
    </th>
    <th class="event">Event</th>
    <th class="thread">Thread</th>
    <th class="number cpu">CPU</th>
    <th>Fields</th>
  </>
);

function Table({ pages }: { pages: EventPages }) {
  const [count, reachedNs, failure] = [
    pages.count.value,
    pages.reachedNs.value,
    pages.failure.value,
  ];
  return (
    <LongTable
      label="Events"
      head={<Head />}
      count={count}
      row={(index) => <Row key={index} event={pages.at(index)} />}
      onShown={(first, end) => pages.need(first, end)}
      onKeyDown={(event) => moveFocus(event, 'tr[tabindex]')}
    >
      {failure ? (
        <Problem>{failure}</Problem>
      ) : !pages.isExhausted.value ? (
        <Loading>
          {reachedNs === undefined ? 'Loading…' : `Searched to ${formatInstant(reachedNs)}`}
        </Loading>
      ) : (
        count === 0 && <Empty icon="search" title="No such events in this range" />
      )}
    </LongTable>
  );
}

export function EventsPane({ trace }: { trace: number }) {
  const { between, edition, button } = useScope();
  const { tid, checkbox } = threadScope();
  const query = {
    ...between,
    tid,
    text: useSettled(text.value),
    event: useSettled(pattern.value),
    filter: useSettled(expression.value),
    backward: isBackward.value ? (1 as const) : undefined,
  };
  const key = `${edition} ${JSON.stringify(query)}`;
  const pages = useMemo(
    () => new EventPages((part, signal) => getEvents(trace, { ...query, ...part }, signal)),
    [key],
  );
  useEffect(() => () => pages.close(), [pages]);
  return (
    <>
      <div class="toolbar options">
        <SearchBox label="Any text" value={text.value} onChange={(typed) => (text.value = typed)} />
        <SearchBox
          label="Event name"
          placeholder="Event: sched_*"
          icon="list"
          value={pattern.value}
          onChange={(typed) => (pattern.value = typed)}
        />
        <SearchBox
          label="Filter expression"
          placeholder="Filter: size > 4096"
          icon="filter"
          value={expression.value}
          onChange={(typed) => (expression.value = typed)}
        />
        {checkbox}
        <span class="grow" />
        <small class="count">
          {pages.isExhausted.value ? '' : 'At least '}
          {counted(pages.count.value, 'event')}
        </small>
        {button}
      </div>
      <Table key={key} pages={pages} />
    </>
  );
}

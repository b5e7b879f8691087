import type { Item, Placed, TraceEvent } from '../../api/traces';
import { fieldsOf, threadOf } from '../../model/event';
import { formatDuration, formatInstant, formatValue } from '../../model/format';

import { type Details, details, revealEvent, revealItem } from '../../state/selection';
import { lanesById } from '../../state/traces';
import { palette } from '../../state/view';
import { ActionButtons } from '../kit/action';
import { type Fact, Facts, Swatch } from '../kit/facts';
import { Empty, Loaded, Problem } from '../kit/status';
import { timelineActions } from '../timeline/actions';

import { Frames } from './stack';

function laneNameOf({ lane: id }: Placed): string {
  const { lane, group } = lanesById.value.get(id) ?? {};
  if (!lane) return '';
  return group?.instrument && lane.name !== group.name ? `${group.name}: ${lane.name}` : lane.name;
}

function ItemFacts({ item, events, at }: Details) {
  const [first] = events;
  const context =
    first?.context.filter(({ name }) => !/^(v?[pt]id|pid_ns|procname|cpu_id)$/.test(name)) ?? [];
  return (
    <Facts
      label="Summary"
      facts={[
        [item?.length === undefined ? 'Time' : 'Start', formatInstant(at)],
        ['Duration', item?.length === undefined ? undefined : formatDuration(item.length)],
        ['Value', item?.value === undefined || first ? undefined : formatValue(item.value)],
        ['Thread', (first && threadOf(first)) || undefined],
        ['Lane', item && first?.tid === undefined ? laneNameOf(item) : undefined],
        ['Process', first?.pid],
        ['CPU', first?.cpu],
        ...context.map(({ name, text }): Fact => [name, text]),
      ]}
    />
  );
}

function Title({ item, event }: { item?: Item; event?: TraceEvent }) {
  const { zoomToSelection, mark } = timelineActions();
  const isLoss = item && lanesById.value.get(item.lane)?.lane.display === 'loss';
  const name = item?.label.name || (event?.title ?? event?.name ?? '');
  return (
    <header class="row">
      <Swatch color={isLoss ? palette.value.theme.loss : palette.value.colorOf(name)} />{' '}
      <h2 class="clip">{name}</h2>
      {!!item?.length && <span class="badge">{formatDuration(item.length)}</span>}
      <span class="clip grow muted">{item?.label.detail}</span>
      {item?.label.doubt && <span class="badge caution">{item.label.doubt}</span>}
      <ActionButtons actions={item?.length ? [zoomToSelection, mark] : [zoomToSelection]} />
    </header>
  );
}

function Nearby({ event, at }: { event: TraceEvent; at: number }) {
  return (
    <button type="button" class="pick" onClick={() => revealEvent(event)}>
      <small class="offset">
        {event.at < at ? '−' : '+'}
        {formatDuration(Math.abs(event.at - at))}
      </small>
      <span class="clip grow">{event.name}</span>
      <small class="clip">{threadOf(event)}</small>
    </button>
  );
}

function Meanwhile({ meanwhile, before, after, at }: Details) {
  const nearby = [...before, ...after].sort((a, b) => a.at - b.at);
  return (
    <section aria-label="At that moment">
      {meanwhile.length > 0 && <h3>At that moment</h3>}
      {meanwhile.map((other, i) => (
        <button key={i} type="button" class="pick" onClick={() => revealItem(other)}>
          <Swatch color={palette.value.colorOf(other.label.name)} />
          <span class="clip grow">
            {other.label.name} <small>{other.label.detail}</small>
          </span>
          <small class="clip">{laneNameOf(other)}</small>
        </button>
      ))}
      {nearby.length > 0 && <h3>Just before and after</h3>}
      {nearby.map((event, i) => (
        <Nearby key={i} event={event} at={at} />
      ))}
    </section>
  );
}

function Description(shown: Details) {
  const { item, events, stack } = shown;
  return (
    <div class="details">
      <section>
        <Title item={item} event={events[0]} />
        <div class="fact-groups">
          {events
            .filter((event) => fieldsOf(event).length)
            .map((event, i) => (
              <div key={i}>
                <h3 class="verbatim">{event.title ?? event.name}</h3>
                <Facts label="Fields" facts={fieldsOf(event)} />
              </div>
            ))}
          <div>
            <h3>When and where</h3>
            <ItemFacts {...shown} />
          </div>
        </div>
      </section>
      {stack && (
        <section>
          <h3>Stack</h3>
          <Frames frames={stack.frames} />
          {stack.cut && (
            <Problem tone="warning">The outer frames of this stack are missing.</Problem>
          )}
        </section>
      )}
      <Meanwhile {...shown} />
    </div>
  );
}

export function DetailsPane() {
  if (!details.value)
    return (
      <Empty icon="pointer" title="Click anything on the timeline">
        Its fields, its stack and what else happened at that moment will show here.
      </Empty>
    );
  return <Loaded from={details.value}>{(shown) => <Description {...shown} />}</Loaded>;
}

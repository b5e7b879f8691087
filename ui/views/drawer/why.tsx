import { useState } from 'preact/hooks';
import type { Explained, Part, SpanList } from '../../api/why';
import { SHOWN_SHARE, rangeOf } from '../../model/chain';
import { counted, formatCount, formatDuration, formatInstant } from '../../model/format';
import { zoomTo } from '../../state/view';
import * as state from '../../state/why';
import { ActionButton } from '../kit/action';
import { moveFocus } from '../kit/focus';
import { Icon } from '../kit/icon';
import { Empty, Loaded, Problem } from '../kit/status';
import { Frames } from './stack';

function Spans({ list: { count, spans } }: { list: SpanList }) {
  const { name = '', power = 0 } = state.bar.value ?? {};
  return (
    <div class="spans scroll">
      <h3>
        {spans.length < count && `The slowest ${spans.length} of `}
        {formatCount(count)} from {formatDuration(2 ** power)} to {formatDuration(2 ** (power + 1))}
      </h3>
      <div role="group" aria-label={name} onKeyDown={(event) => moveFocus(event, 'button')}>
        {spans.map((span) => (
          <button
            key={`${span.at} ${span.id}`}
            type="button"
            class="pick"
            title={`At ${formatInstant(span.at)}`}
            aria-current={span === state.chosen.value}
            onClick={() => state.chooseSpan(span)}
          >
            <span class="clip grow">
              <small>{name}</small> {span.id}
            </span>
            {formatDuration(span.length)}
          </button>
        ))}
      </div>
    </div>
  );
}

function PartRow({ part, answer, depth }: { part: Part; answer: Explained; depth: number }) {
  const [showsStack, setShowsStack] = useState(false);
  const share = part.duration_ns / Math.max(1, answer.why.duration_ns);
  const [longest] = [...part.stretches].sort((a, b) => b.duration_ns - a.duration_ns);
  const frames = part.stack.map(({ function: name, file, line, binary, is_inlined }) => ({
    function: name,
    file: file ?? undefined,
    line: line ?? undefined,
    binary: binary ?? undefined,
    inlined: is_inlined,
  }));
  return (
    <li>
      <div class="part">
        <span class="time">{formatDuration(part.duration_ns)}</span>
        <span class={`share ${part.kind}`} title={`${Math.round(100 * share)}% of the span`}>
          <i style={{ width: `${100 * share}%` }} />
        </span>
        <button
          type="button"
          class="clip"
          style={{ marginLeft: 16 * depth }}
          title={longest && 'Show on the timeline'}
          disabled={!longest}
          onClick={() => longest && zoomTo(rangeOf(answer.at, longest))}
        >
          {part.text}
        </button>
        {frames.length > 0 && (
          <button
            type="button"
            class="link"
            aria-expanded={showsStack}
            onClick={() => setShowsStack(!showsStack)}
          >
            Stack <Icon name={showsStack ? 'expand' : 'right'} />
          </button>
        )}
      </div>
      {showsStack && (
        <div style={{ marginLeft: 170 + 16 * depth }}>
          <Frames frames={frames} />
        </div>
      )}
      <Parts parts={part.parts} answer={answer} depth={depth + 1} />
    </li>
  );
}

function Parts(props: { parts: readonly Part[]; answer: Explained; depth: number }) {
  const { parts, answer, depth } = props;
  const leastNs = SHOWN_SHARE * answer.why.duration_ns;
  const small = parts.filter(({ duration_ns }) => duration_ns < leastNs);
  const smallNs = small.reduce((sum, { duration_ns }) => sum + duration_ns, 0);
  return (
    <ul>
      {parts.slice(0, parts.length - small.length).map((part, i) => (
        <PartRow key={i} part={part} answer={answer} depth={depth} />
      ))}
      {smallNs >= (depth ? leastNs : 1) && (
        <li class="part">
          <span class="time">{formatDuration(smallNs)}</span>
          <span class="share" />
          <small style={{ marginLeft: 16 * depth }}>
            in {counted(small.length, 'smaller part')}
          </small>
        </li>
      )}
    </ul>
  );
}

function Explanation({ answer }: { answer: Explained }) {
  const { name, id, fields_text, duration_ns, count, p50_ns, notes, missing, record } = answer.why;
  const hides = state.hidesOtherThreads;
  return (
    <div class="explanation scroll">
      <header>
        <h2 class="clip">
          {name} {id} took {formatDuration(duration_ns)}
        </h2>
        <small class="clip grow" title={fields_text ?? ''}>
          The median of {formatCount(count)} is {formatDuration(p50_ns)}. {fields_text}
        </small>
        <ActionButton
          look="quiet"
          action={{
            label: 'Only its threads',
            icon: 'filter',
            pressed: hides.value,
            run: () => (hides.value = !hides.value),
          }}
        />
      </header>
      {notes.map((note) => (
        <Problem key={note} tone="warning">
          {note}
        </Problem>
      ))}
      <Parts parts={answer.why.parts} answer={answer} depth={0} />
      {record && (
        <Problem tone="warning">
          The trace lacks {missing.map(({ text }) => text).join('; ')}. To capture them:{' '}
          <code>{record}</code>
        </Problem>
      )}
    </div>
  );
}

export function WhyPane() {
  const [list, explanation] = [state.spanList.value, state.explanation.value];
  if (!list) return null;
  return (
    <Loaded from={list}>
      {(found) => (
        <div class="why">
          <Spans list={found} />
          <div class="column">
            {explanation ? (
              <Loaded from={explanation}>{(answer) => <Explanation answer={answer} />}</Loaded>
            ) : (
              <Empty
                icon="clock"
                title={found.count ? 'Choose one' : 'None begins in this range'}
              />
            )}
          </div>
        </div>
      )}
    </Loaded>
  );
}

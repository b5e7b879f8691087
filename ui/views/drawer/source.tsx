import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { getSource } from '../../api/traces';
import { tokensOf } from '../../model/syntax';
import { useResource } from '../../state/resource';
import { sourcePlace } from '../../state/selection';
import { Empty, Loaded, Problem } from '../kit/status';
import { Frames } from './stack';

/** On each side of the line. */
const LINES_SHOWN = 1000;

function Listing({ text, line }: { text: string; line: number }) {
  const ref = useRef<HTMLDivElement>(null);
  const lines = useMemo(() => tokensOf(text), [text]);
  const first = Math.max(0, Math.min(line, lines.length) - LINES_SHOWN);
  useLayoutEffect(() => {
    ref.current?.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'center' });
  }, [text, line]);
  return (
    <div ref={ref} class="scroll listing mono" tabIndex={0}>
      {line > lines.length && (
        <Problem tone="warning">The file has no line {line}: it has changed.</Problem>
      )}
      {lines.slice(first, line + LINES_SHOWN).map((tokens, i) => (
        <div key={first + i} data-line={first + i + 1} aria-current={first + i + 1 === line}>
          {tokens.map(({ kind, text }, t) =>
            kind ? (
              <span key={t} class={kind}>
                {text}
              </span>
            ) : (
              text
            ),
          )}
        </div>
      ))}
    </div>
  );
}

export function SourcePane({ trace }: { trace: number }) {
  const { frame, stack = [] } = sourcePlace.value ?? {};
  const { file = '', line = 1 } = frame ?? {};
  const source = useResource((signal) => getSource(trace, { file }, signal), [trace, file]);
  return (
    <div class="source">
      <div class="column">
        <small class="clip path">
          {file}:{line}
        </small>
        {source.kind === 'failed' ? (
          <Empty icon="code" title="This source is not at hand">
            {source.reason}
          </Empty>
        ) : (
          <Loaded from={source}>{({ text }) => <Listing text={text} line={line} />}</Loaded>
        )}
      </div>
      {stack.length > 1 && (
        <div class="callers">
          <Frames frames={stack} />
        </div>
      )}
    </div>
  );
}

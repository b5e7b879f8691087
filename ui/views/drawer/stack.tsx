import type { Frame } from '../../api/traces';
import { baseName } from '../../model/format';
import { showSource, sourcePlace } from '../../state/selection';
import { moveFocus } from '../kit/focus';

export function Place({ frame, stack }: { frame: Frame; stack?: readonly Frame[] }) {
  const { file, line, binary = '' } = frame;
  if (!file) return <small>{baseName(binary)}</small>;
  return (
    <button
      type="button"
      class="link"
      tabIndex={stack && -1}
      onClick={() => showSource(frame, stack)}
    >
      {baseName(file)}
      {line ? `:${line}` : ''}
    </button>
  );
}

/** The innermost first. A double-click, Enter or a click on its place shows a frame's source. */
export function Frames({ frames }: { frames: readonly Frame[] }) {
  return (
    <ol class="frames" aria-label="Stack" onKeyDown={(event) => moveFocus(event, 'li')}>
      {frames.map((frame, i) => (
        <li
          key={i}
          class="pick"
          tabIndex={i ? -1 : 0}
          title={`${frame.function}\n${frame.file ?? `${frame.binary ?? ''} (no lines: build it with -g)`}`}
          aria-current={frame === sourcePlace.value?.frame}
          onDblClick={() => showSource(frame, frames)}
          onKeyDown={(event) => event.key === 'Enter' && showSource(frame, frames)}
        >
          <code class="clip grow">
            {frame.function} {frame.inlined && <small>inlined</small>}
          </code>
          <Place frame={frame} stack={frames} />
        </li>
      ))}
    </ol>
  );
}

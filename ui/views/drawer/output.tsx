import { useLayoutEffect, useRef } from 'preact/hooks';
import { couldNotRun, exitStatus, isRunning, output, runState } from '../../state/experiment';
import { Empty } from '../kit/status';

export function RunBadge() {
  const status = exitStatus.value;
  if (runState.value === 'idle') return null;
  if (status === undefined)
    return <span class="badge good">{runState.value === 'stopping' ? 'Stopping' : 'Running'}</span>;
  return (
    <span class={couldNotRun.value ? 'badge bad' : 'badge'}>
      {couldNotRun.value ? 'Could not run' : status ? `Ended with status ${status}` : 'Finished'}
    </span>
  );
}

export function OutputPane() {
  const ref = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const { text, isCut } = output.value;
  useLayoutEffect(() => {
    if (isAtEnd.current) ref.current?.scrollTo(0, ref.current.scrollHeight);
  }, [text]);
  if (!text)
    return (
      <Empty icon="terminal" title={isRunning.value ? 'No output yet' : 'It printed nothing'} />
    );
  return (
    <pre
      ref={ref}
      class="scroll output"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
        (isAtEnd.current = scrollTop + clientHeight > scrollHeight - 4)
      }
    >
      {isCut && <div class="muted">Earlier output is not kept.</div>}
      {text}
    </pre>
  );
}

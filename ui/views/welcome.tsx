import { sidePane } from '../state/shell';
import { openTraceAction } from './browse';
import { chooseTarget } from './experiment/target';
import { Icon, type IconName } from './kit/icon';

const WAYS_IN: readonly { icon: IconName; title: string; text: string; run: () => void }[] = [
  {
    icon: 'flask',
    title: 'Run an experiment',
    text: 'Choose a program and some instruments, and watch it live.',
    run: () => {
      sidePane.value = 'experiment';
      chooseTarget();
    },
  },
  {
    icon: 'folder',
    title: 'Open a recording',
    text: 'Any trace from Tracelight or LTTng, however long.',
    run: openTraceAction.run,
  },
  {
    icon: 'tree',
    title: 'Control a session',
    text: 'Turn tracing on and off around programs that keep running.',
    run: () => (sidePane.value = 'sessions'),
  },
];

export function Welcome() {
  return (
    <section class="welcome">
      <h2>See what your program is doing</h2>
      <p class="muted">
        Its tracepoints, system calls, scheduling, I/O, heap and stacks, on one timeline.
      </p>
      <div class="ways-in">
        {WAYS_IN.map(({ icon, title, text, run }) => (
          <button key={title} type="button" onClick={run}>
            <span class="emblem">
              <Icon name={icon} />
            </span>
            <strong>{title}</strong>
            <span class="muted">{text}</span>
          </button>
        ))}
      </div>
      <p class="muted">
        Or, from a terminal: <code>tracelight record --ui -- ./app</code>
      </p>
    </section>
  );
}

import type { Trace } from '../api/traces';
import { runTraceId } from '../state/experiment';
import { attempt } from '../state/notices';
import { isDark, sidePane, toggleSidePane, toggleTheme } from '../state/shell';
import { closeTrace, showTrace, traceId, traces } from '../state/traces';
import { openTraceAction } from './browse';
import { runActions } from './experiment/actions';
import { ActionButton } from './kit/action';
import { Icon } from './kit/icon';
import { helpAction } from './shortcuts';

function Logo() {
  return (
    <svg class="logo" viewBox="0 0 32 32" aria-hidden="true">
      <rect x="3" y="5" width="26" height="6.5" rx="2" fill="#ffc247" />
      <rect x="8" y="13" width="16" height="6.5" rx="2" fill="#ff8f5c" />
      <rect x="12.5" y="21" width="7" height="6.5" rx="2" fill="#6ea8ff" />
    </svg>
  );
}

function TraceTab({ id, name, path, state }: Trace) {
  const isOfRun = id === runTraceId.value;
  const close = () => attempt(closeTrace(id));
  return (
    <li class="trace-tab" aria-current={id === traceId.value}>
      <button type="button" class="row" title={path} onClick={() => attempt(showTrace(id))}>
        {state === 'live' ? <span class="pulse" /> : <Icon name={isOfRun ? 'flask' : 'timeline'} />}
        <span class="clip">{name}</span>
      </button>
      {!isOfRun && <ActionButton action={{ label: `Close ${name}`, icon: 'close', run: close }} />}
    </li>
  );
}

/** Each keeps its place, so that a second click never lands on another. */
function RunButtons() {
  const { run, stop, reset } = runActions();
  return (
    <div class="row run-buttons" role="group" aria-label="Run">
      <ActionButton action={run} look="primary" />
      <ActionButton action={stop} look={stop.disabled ? 'plain' : 'danger'} />
      <ActionButton action={reset} />
    </div>
  );
}

export function Header() {
  const panes = [
    ['experiment', 'Experiment', 'flask'],
    ['sessions', 'Sessions', 'tree'],
    ['projects', 'Projects', 'database'],
  ] as const;
  return (
    <header class="header">
      <h1 class="row">
        <Logo />
        Tracelight
      </h1>
      {panes.map(([pane, label, icon]) => (
        <ActionButton
          key={pane}
          look="quiet"
          action={{
            label,
            icon,
            pressed: sidePane.value === pane,
            run: () => toggleSidePane(pane),
          }}
        />
      ))}
      <span class="divider" />
      <ul class="trace-tabs" aria-label="Open traces">
        {traces.value?.map((trace) => (
          <TraceTab key={trace.id} {...trace} />
        ))}
      </ul>
      <ActionButton action={openTraceAction} />
      <span class="grow" />
      <RunButtons />
      <span class="divider" />
      <ActionButton
        action={{
          label: isDark.value ? 'Light theme' : 'Dark theme',
          icon: isDark.value ? 'sun' : 'moon',
          run: toggleTheme,
        }}
      />
      <ActionButton action={helpAction} />
    </header>
  );
}

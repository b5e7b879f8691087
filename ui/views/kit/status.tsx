import type { ComponentChildren } from 'preact';
import { dismiss, notices } from '../../state/notices';
import type { Resource } from '../../state/resource';
import { ActionButton } from './action';
import { Icon, type IconName } from './icon';

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <strong>{props.title}</strong>
      {props.children && <div>{props.children}</div>}
    </div>
  );
}

export function Loading({ children = 'Loading…' }: { children?: ComponentChildren }) {
  return (
    <div class="empty loading" role="status">
      <span class="spinner" />
      {children}
    </div>
  );
}

export function Problem(props: { tone?: 'error' | 'warning'; children: ComponentChildren }) {
  return (
    <div
      class={`problem ${props.tone ?? 'error'}`}
      role={props.tone === 'warning' ? 'note' : 'alert'}
    >
      <Icon name="warning" />
      <span>{props.children}</span>
    </div>
  );
}

export function Loaded<T>(props: {
  from: Resource<T>;
  meanwhile?: string;
  children: (value: T) => ComponentChildren;
}) {
  if (props.from.kind === 'loading' && props.from.progress !== undefined)
    return (
      <Loading>
        Reading the trace: {Math.floor(100 * props.from.progress)}%
        <progress aria-label="Progress" value={props.from.progress} />
      </Loading>
    );
  if (props.from.kind === 'loading') return <Loading>{props.meanwhile}</Loading>;
  if (props.from.kind === 'failed') return <Problem>{props.from.reason}</Problem>;
  return <>{props.children(props.from.value)}</>;
}

export function Notices() {
  return (
    <div class="notices">
      {notices.value.map((notice) => (
        <div
          key={notice.text}
          class={`notice ${notice.tone}`}
          role={notice.tone === 'error' ? 'alert' : 'status'}
        >
          <Icon name={notice.tone === 'error' ? 'warning' : 'info'} />
          <span class="grow">{notice.text}</span>
          <ActionButton action={{ label: 'Dismiss', icon: 'close', run: () => dismiss(notice) }} />
        </div>
      ))}
    </div>
  );
}

import { signal } from '@preact/signals';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Action } from './action';
import { moveFocus } from './focus';
import { Icon } from './icon';

interface OpenMenu {
  readonly actions: readonly Action[];
  readonly x: number;
  readonly y: number;
}

const current = signal<OpenMenu | undefined>(undefined);

/** For `contextmenu` and `click`, from the pointer or the keyboard. */
export function openMenu(event: MouseEvent, actions: readonly Action[]): void {
  event.preventDefault();
  event.stopPropagation();
  const { left, bottom } = (event.currentTarget as Element).getBoundingClientRect();
  const hasPointer = event.clientX > 0 || event.clientY > 0;
  if (actions.length)
    current.value = {
      actions,
      x: hasPointer ? event.clientX : left,
      y: hasPointer ? event.clientY : bottom,
    };
}

export function MenuButton({ label, actions }: { label: string; actions: readonly Action[] }) {
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      title={label}
      aria-haspopup="menu"
      onClick={(event) => openMenu(event, actions)}
    >
      <Icon name="more" />
    </button>
  );
}

/** A modal dialog, so that it lies above other dialogs and hands the focus back. */
function Menu({ actions, x, y }: OpenMenu) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const menu = ref.current;
    if (!menu) return;
    menu.showModal();
    menu.style.left = `${Math.min(x, innerWidth - menu.offsetWidth - 8)}px`;
    menu.style.top = `${Math.min(y, innerHeight - menu.offsetHeight - 8)}px`;
  }, [actions, x, y]);
  const close = (event: Event) => {
    event.preventDefault();
    ref.current?.close();
    current.value = undefined;
  };
  return (
    <dialog ref={ref} class="menu" onCancel={close} onClick={close} onContextMenu={close}>
      <div role="menu" onKeyDown={(event) => moveFocus(event, 'button:enabled')}>
        {actions.map((action) => (
          <button
            key={action.label}
            type="button"
            role="menuitem"
            disabled={action.disabled}
            onClick={(event) => {
              close(event);
              action.run();
            }}
          >
            <Icon name={action.icon} />
            {action.label}
            {action.keys && <kbd>{action.keys}</kbd>}
          </button>
        ))}
      </div>
    </dialog>
  );
}

export const MenuHost = () => (current.value ? <Menu {...current.value} /> : null);

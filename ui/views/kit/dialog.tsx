import { signal } from '@preact/signals';
import { type ComponentChildren, type VNode, createContext } from 'preact';
import { useContext, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { reasonOf } from '../../state/resource';
import { ActionButton } from './action';
import { Problem } from './status';

const stack = signal<readonly VNode[]>([]);
const Remove = createContext<() => void>(() => undefined);

/** `dialog` renders a <Dialog>. It opens above any other. */
export function openDialog(dialog: VNode): void {
  stack.value = [...stack.value, dialog];
}

export function DialogHost() {
  return stack.value.map((dialog, depth) => (
    <Remove.Provider
      key={depth}
      value={() => (stack.value = stack.value.filter((other) => other !== dialog))}
    >
      {dialog}
    </Remove.Provider>
  ));
}

interface DialogProps {
  title: string;
  children: ComponentChildren;
  wide?: boolean;
  /** If `run` fails, the dialog stays open and says why. */
  submit?: { label: string; run: () => unknown; disabled?: boolean; danger?: boolean };
  /** At the left of the buttons. */
  footer?: ComponentChildren;
  onCancel?: () => void;
}

export function Dialog({ title, children, wide, submit, footer, onCancel }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const remove = useContext(Remove);
  const titleId = useId();
  const [failure, setFailure] = useState<string>();
  const [isBusy, setBusy] = useState(false);
  useLayoutEffect(() => {
    ref.current?.showModal();
    ref.current
      ?.querySelector<HTMLElement>(
        '.dialog-body :is([type=text], [type=password], [type=search]):enabled',
      )
      ?.focus();
  }, []);

  const close = () => {
    ref.current?.close();
    remove();
  };
  const cancel = () => {
    close();
    onCancel?.();
  };
  async function finish() {
    setBusy(true);
    try {
      await submit?.run();
      close();
    } catch (error) {
      setFailure(reasonOf(error));
      setBusy(false);
    }
  }
  return (
    <dialog
      ref={ref}
      class={wide ? 'dialog wide' : 'dialog'}
      aria-labelledby={titleId}
      onCancel={(event) => {
        event.preventDefault();
        cancel();
      }}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (submit) void finish();
        }}
      >
        <header>
          <h2 id={titleId}>{title}</h2>
          <ActionButton action={{ label: 'Dismiss', icon: 'close', run: cancel }} />
        </header>
        <div class="dialog-body">{children}</div>
        {failure && <Problem>{failure}</Problem>}
        <footer>
          <div class="grow">{footer}</div>
          <button type="button" class="button plain" onClick={cancel}>
            {submit ? 'Cancel' : 'Close'}
          </button>
          {submit && (
            <button
              type="submit"
              class={submit.danger ? 'button danger' : 'button primary'}
              disabled={isBusy || submit.disabled}
            >
              {submit.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

export function confirmDeletion(title: string, detail: string, run: () => Promise<unknown>): void {
  openDialog(
    <Dialog title={title} submit={{ label: 'Delete', run, danger: true }}>
      <p>{detail}</p>
    </Dialog>,
  );
}

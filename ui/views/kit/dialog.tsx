import { signal } from '@preact/signals';
import { type ComponentChildren, type VNode, createContext } from 'preact';
import { useContext, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { notify } from '../../state/notices';
import { reasonOf } from '../../state/resource';
import { ActionButton } from './action';
import { Problem } from './status';

/** Each has a key of its own, so that one keeps what was typed in it when another closes. */
const stack = signal<readonly { key: number; dialog: VNode }[]>([]);
let lastKey = 0;
const Remove = createContext<() => void>(() => undefined);

/** `dialog` renders a <Dialog>. It opens above any other. */
export function openDialog(dialog: VNode): void {
  stack.value = [...stack.value, { key: ++lastKey, dialog }];
}

export function DialogHost() {
  return stack.value.map(({ key, dialog }) => (
    <Remove.Provider
      key={key}
      value={() => (stack.value = stack.value.filter((other) => other.key !== key))}
    >
      {dialog}
    </Remove.Provider>
  ));
}

/** What a dialog's `run` gives when the user has thought better of it. */
export const STAYS_OPEN = Symbol('stays open');

interface DialogProps {
  title: string;
  children: ComponentChildren;
  wide?: boolean;
  /** If `run` fails, the dialog stays open and says why. */
  submit?: { label: string; run: () => unknown; disabled?: boolean; danger?: boolean };
  /** At the left of the buttons. */
  footer?: ComponentChildren;
  cancelLabel?: string;
  onCancel?: () => void;
  /** Leaving it, or the page, would lose what the user has typed, and so asks first. */
  hasDraft?: boolean;
}

export function Dialog(props: DialogProps) {
  const { title, children, wide, submit, footer, cancelLabel, onCancel, hasDraft } = props;
  const ref = useRef<HTMLDialogElement>(null);
  const remove = useContext(Remove);
  const isClosed = useRef(false);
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

  useLayoutEffect(() => {
    if (!hasDraft) return undefined;
    const listener = (event: Event) => event.preventDefault();
    addEventListener('beforeunload', listener);
    return () => removeEventListener('beforeunload', listener);
  }, [hasDraft]);

  const close = () => {
    isClosed.current = true;
    ref.current?.close();
    remove();
  };
  async function leave() {
    const labels = { yes: 'Discard', no: 'Keep editing' };
    if (hasDraft && !(await confirm('Discard your changes?', 'They have not been saved.', labels)))
      return;
    close();
    onCancel?.();
  }
  const cancel = () => void leave();
  async function finish() {
    setBusy(true);
    setFailure(undefined);
    try {
      if ((await submit?.run()) !== STAYS_OPEN) close();
    } catch (error) {
      if (isClosed.current) notify('error', reasonOf(error));
      setFailure(reasonOf(error));
    }
    setBusy(false);
  }
  return (
    <dialog
      ref={ref}
      class={wide ? 'dialog wide' : 'dialog'}
      aria-labelledby={titleId}
      onCancel={(event) => {
        event.preventDefault();
        if (event.cancelable) cancel();
      }}
      onClose={() => {
        // A browser closes it unasked at a second Esc in a row.
        if (isClosed.current) return;
        ref.current?.showModal();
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
            {cancelLabel ?? (submit ? 'Cancel' : 'Close')}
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

/** Asks before something is lost, and gives whether the user agreed. */
export const confirm = (title: string, detail: string, labels: { yes: string; no?: string }) =>
  new Promise<boolean>((resolve) =>
    openDialog(
      <Dialog
        title={title}
        submit={{ label: labels.yes, danger: true, run: () => resolve(true) }}
        cancelLabel={labels.no}
        onCancel={() => resolve(false)}
      >
        <p>{detail}</p>
      </Dialog>,
    ),
  );

export function confirmDeletion(title: string, detail: string, run: () => Promise<unknown>): void {
  openDialog(
    <Dialog title={title} submit={{ label: 'Delete', run, danger: true }}>
      <p>{detail}</p>
    </Dialog>,
  );
}

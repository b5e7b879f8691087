import { Icon, type IconName } from './icon';

/** Something that the user can do. Toolbars, menus and keys share these, so they cannot disagree. */
export interface Action {
  readonly label: string;
  readonly icon: IconName;
  readonly run: () => void;
  /** As in `aria-keyshortcuts`: "Alt+F". */
  readonly keys?: string;
  readonly disabled?: boolean;
  readonly pressed?: boolean;
}

/** An icon alone, unless it has a `look`. */
export function ActionButton({
  action,
  look,
}: {
  action: Action;
  look?: 'plain' | 'quiet' | 'primary' | 'danger';
}) {
  return (
    <button
      type="button"
      class={look ? `button ${look}` : 'icon-button'}
      title={action.keys ? `${action.label} (${action.keys})` : action.label}
      aria-label={action.label}
      aria-keyshortcuts={action.keys}
      aria-pressed={action.pressed}
      disabled={action.disabled}
      onClick={(event) => {
        event.stopPropagation();
        action.run();
      }}
      onDblClick={(event) => event.stopPropagation()}
    >
      <Icon name={action.icon} />
      {look && <span>{action.label}</span>}
    </button>
  );
}

export function ActionButtons({ actions }: { actions: readonly Action[] }) {
  return actions.map((action) => <ActionButton key={action.label} action={action} />);
}

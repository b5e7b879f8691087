import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';
import { useKeptSelection } from './focus';
import { Icon, type IconName } from './icon';

export interface TextFieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  hint?: string;
  required?: boolean;
  isSecret?: boolean;
  disabled?: boolean;
  /** Beside the input. */
  children?: ComponentChildren;
}

export function TextField({ label, onChange, hint, isSecret, children, ...input }: TextFieldProps) {
  const id = useId();
  const ref = useKeptSelection(input.value);
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="row">
        <input
          {...input}
          ref={ref}
          id={id}
          type={isSecret ? 'password' : 'text'}
          class="grow"
          spellcheck={false}
          autocomplete="off"
          onInput={(event) => onChange(event.currentTarget.value)}
        />
        {children}
      </div>
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Checkbox(props: {
  label: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
  disabled?: boolean;
  /** In a table, where the row and column say what it is. */
  bare?: boolean;
}) {
  const box = (
    <input
      type="checkbox"
      aria-label={props.label}
      checked={props.checked}
      disabled={props.disabled}
      onChange={(event) => props.onChange(event.currentTarget.checked)}
    />
  );
  return props.bare ? (
    box
  ) : (
    <label class="checkbox">
      {box}
      {props.label}
    </label>
  );
}

/** One of a few, as joined buttons. */
export function Choice<T extends string>(props: {
  label: string;
  options: readonly (readonly [value: T, text: string])[];
  value: T;
  onChange: (value: T) => void;
  disabled?: boolean;
}) {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={props.label}>
      {props.options.map(([value, text]) => (
        <label key={value}>
          <input
            type="radio"
            name={name}
            checked={value === props.value}
            disabled={props.disabled}
            onChange={() => props.onChange(value)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}

export function SearchBox(props: {
  label: string;
  value: string;
  onChange: (value: string) => void;
  onEnter?: (event: KeyboardEvent) => void;
  icon?: IconName;
  id?: string;
  placeholder?: string;
  children?: ComponentChildren;
}) {
  const ref = useKeptSelection(props.value);
  return (
    <div class="search-box">
      <Icon name={props.icon ?? 'search'} />
      <input
        ref={ref}
        id={props.id}
        type="search"
        aria-label={props.label}
        placeholder={props.placeholder ?? props.label}
        spellcheck={false}
        autocomplete="off"
        value={props.value}
        onInput={(event) => props.onChange(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter') return;
          event.preventDefault();
          props.onEnter?.(event);
        }}
      />
      {props.children}
    </div>
  );
}

import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** Arrow keys, Home and End among the items of the list that handles `event`. */
export function moveFocus(
  event: KeyboardEvent,
  selector: string,
  [back, forward] = ['ArrowUp', 'ArrowDown'],
): void {
  const items = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(selector)];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  const to = { [back]: at - 1, [forward]: at + 1, Home: 0, End: items.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  items[to]?.focus();
}

/** If the next key would replace all of an input's text, it still does after a new `value` comes. */
export function useKeptSelection(value: string): RefObject<HTMLInputElement> {
  const ref = useRef<HTMLInputElement>(null);
  const input = ref.current;
  const selects =
    input === document.activeElement &&
    input?.value !== value &&
    input?.selectionStart === 0 &&
    input.selectionEnd === input.value.length;
  useLayoutEffect(() => {
    if (selects) input.select();
  });
  return ref;
}

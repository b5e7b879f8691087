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

/** The keys that work anywhere on the page, and the list of them all. */
import { openTraceAction } from './browse';
import { runActions, showInstrumentsAction } from './experiment/actions';
import type { Action } from './kit/action';
import { Dialog, openDialog } from './kit/dialog';
import { timelineActions } from './timeline/actions';
import { steerWith } from './timeline/steering';

type Hint = readonly [keys: string, effect: string];

const POINTER_HINTS: readonly Hint[] = [
  ['Drag', 'Zoom to that stretch'],
  ['Shift+Drag', 'Select a range; so does a drag on the ruler'],
  ['Alt+Drag', 'Pan; so does the middle button'],
  ['Wheel', 'Zoom; over the names, scroll'],
  ['Shift+Wheel', 'Pan'],
  ['Click', 'Show an item’s details'],
  ['Double-click', 'Zoom to an item, or show the source of its stack'],
];

const LANE_HINTS: readonly Hint[] = [
  ['W S', 'Zoom in and out'],
  ['A D', 'Pan left and right'],
  ['↑ ↓', 'Go to another lane'],
  ['← →', 'Select the lane’s previous or next item'],
  ['Alt+↑ Alt+↓', 'Move the lane or group'],
  ['Enter', 'Fold or unfold the group; make the lane tall'],
];

export const helpAction: Action = {
  label: 'Keys and gestures',
  icon: 'keyboard',
  keys: '?',
  run: () => openDialog(<HelpDialog />),
};

const globalActions = (): Action[] =>
  [
    ...Object.values(runActions()),
    showInstrumentsAction,
    openTraceAction,
    ...Object.values(timelineActions()),
    helpAction,
  ].filter(({ keys }: Action) => keys);

function Hints({ title, hints }: { title: string; hints: readonly Hint[] }) {
  return (
    <section>
      <h3>{title}</h3>
      <dl class="hints">
        {hints.map(([keys, effect]) => (
          <div key={keys}>
            <dt>
              {keys.split(' ').map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{effect}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

function HelpDialog() {
  return (
    <Dialog title={helpAction.label} wide>
      <div class="help">
        <Hints
          title="Anywhere"
          hints={globalActions().map(({ keys = '', label }) => [keys, label])}
        />
        <div>
          <Hints title="In the lanes" hints={LANE_HINTS} />
          <Hints title="Pointer" hints={POINTER_HINTS} />
        </div>
      </div>
    </Dialog>
  );
}

export function listenForShortcuts(): void {
  addEventListener('keydown', (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey) return;
    if (document.querySelector('dialog[open]')) return;
    const isTyping = (event.target as Element).matches(
      '[type=text], [type=search], select, textarea',
    );
    if (isTyping && !event.altKey) return;
    // With Alt, a Mac turns a letter into some other sign.
    const key = event.altKey && !/^\w$/.test(event.key) ? event.code.replace('Key', '') : event.key;
    const keys = `${event.altKey ? 'Alt+' : ''}${key}`.toLowerCase();
    const action = globalActions().find((other) => other.keys?.toLowerCase() === keys);
    if (action) event.preventDefault();
    if (!action && !event.altKey) steerWith(event);
    else if (action && !action.disabled) action.run();
  });
}

/** The palette, and how an instrument looks wherever it appears. */
import type { Instrument } from '../../api/experiments';
import * as experiment from '../../state/experiment';
import { notify } from '../../state/notices';
import { sidePane } from '../../state/shell';
import { type Action, ActionButton } from '../kit/action';
import { Dialog, openDialog } from '../kit/dialog';
import { moveFocus } from '../kit/focus';
import { Icon, type IconName } from '../kit/icon';
import { openMenu } from '../kit/menu';
import { Loaded } from '../kit/status';

const DRAG_TYPE = 'application/x-tracelight-instrument';

const ICONS = new Map<string, IconName>([
  ['default', 'timeline'],
  ['clock-profiler', 'clock'],
  ['java-ticker', 'cup'],
  ['read-write', 'exchange'],
  ['heap', 'layers'],
  ['locks', 'lock'],
  ['microstates', 'chart'],
  ['off-cpu', 'moon'],
  ['mysql', 'database'],
]);

export function InstrumentIcon({ instrument: { id, icon_data } }: { instrument: Instrument }) {
  return icon_data ? (
    <img class="icon" src={icon_data} alt="" />
  ) : (
    <Icon name={ICONS.get(id) ?? 'pulse'} />
  );
}

/** As it stands in its XML file, a script is indented. */
function dedented(script: string): string {
  const indent = Math.min(...(script.match(/^[ \t]*(?=\S)/gm) ?? ['']).map(({ length }) => length));
  return script.replace(new RegExp(`^[ \\t]{${indent}}`, 'gm'), '').trim();
}

export function scriptAction({ id, name, script, collector }: Instrument): Action {
  const absence = collector
    ? 'This instrument has no script: its collector is built into Tracelight.'
    : `The palette cannot show it. A trace has its copy in .tracelight/instruments/${id}.xml.`;
  const dialog = (
    <Dialog title={`D script of ${name}`} wide>
      {script === undefined ? (
        <p>{absence}</p>
      ) : (
        <div class="well" tabIndex={0}>
          <pre>{dedented(script)}</pre>
        </div>
      )}
    </Dialog>
  );
  return { label: 'D script', icon: 'code', run: () => openDialog(dialog) };
}

function add(id: string): void {
  const { name, unavailable } = experiment.instrumentById(id);
  if (unavailable) return notify('error', `${name} is unavailable: ${unavailable}`);
  experiment.addInstrument(id);
  sidePane.value = 'experiment';
  if (experiment.runState.value !== 'idle') notify('info', `${name} joins the next run.`);
}

/** The handlers of an element that instruments can be dropped on. */
export const acceptInstruments = {
  onDragOver: (event: DragEvent) => {
    if (event.dataTransfer?.types.includes(DRAG_TYPE)) event.preventDefault();
  },
  onDrop: (event: DragEvent) => {
    const id = event.dataTransfer?.getData(DRAG_TYPE);
    if (id) add(id);
  },
};

function Card({ instrument }: { instrument: Instrument }) {
  const { id, name, description, unavailable } = instrument;
  const isChosen = experiment.chosenInstruments.value.includes(id);
  const toggle: Action = isChosen
    ? {
        label: `Remove ${name}`,
        icon: 'check',
        pressed: true,
        run: () => experiment.removeInstrument(id),
      }
    : { label: `Add ${name}`, icon: 'plus', disabled: !!unavailable, run: () => add(id) };
  return (
    <li
      class={unavailable ? 'instrument unavailable' : 'instrument'}
      tabIndex={0}
      aria-label={name}
      title={[description, unavailable].filter(Boolean).join('\n\n')}
      draggable={!unavailable}
      onDragStart={(event) => event.dataTransfer?.setData(DRAG_TYPE, id)}
      onDblClick={() => add(id)}
      onKeyDown={(event) =>
        event.key === 'Enter' && event.target === event.currentTarget && add(id)
      }
      onContextMenu={(event) => openMenu(event, [toggle, scriptAction(instrument)])}
    >
      <span class="emblem">
        <InstrumentIcon instrument={instrument} />
      </span>
      <div class="grow">
        <strong class="clip">{name}</strong>
        <small>{unavailable ? `Unavailable: ${unavailable}` : description}</small>
      </div>
      <div>
        <ActionButton action={toggle} />
        {instrument.script !== undefined && <ActionButton action={scriptAction(instrument)} />}
      </div>
    </li>
  );
}

export function InstrumentPalette() {
  const refresh = () => void experiment.refreshLibrary();
  return (
    <section>
      <header>
        <h3>Palette</h3>
        <ActionButton action={{ label: 'Refresh the palette', icon: 'refresh', run: refresh }} />
      </header>
      <Loaded from={experiment.library.value}>
        {(instruments) => (
          <ul aria-label="Palette" onKeyDown={(event) => moveFocus(event, 'li')}>
            {instruments.map((instrument) => (
              <Card key={instrument.id} instrument={instrument} />
            ))}
          </ul>
        )}
      </Loaded>
    </section>
  );
}

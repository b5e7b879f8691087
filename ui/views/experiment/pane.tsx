import { useEffect, useState } from 'preact/hooks';
import type { Saved, Target } from '../../api/experiments';
import { HttpError } from '../../api/http';
import { commandOf, nameOf } from '../../model/target';
import * as experiment from '../../state/experiment';
import { attempt } from '../../state/notices';
import { type Action, ActionButton, ActionButtons } from '../kit/action';
import { Dialog, STAYS_OPEN, confirm, confirmDeletion, openDialog } from '../kit/dialog';
import { TextField } from '../kit/form';
import { Icon, type IconName } from '../kit/icon';
import { openMenu } from '../kit/menu';
import { Loaded, Problem } from '../kit/status';
import { InstrumentIcon, InstrumentPalette, acceptInstruments, scriptAction } from './instruments';
import { RunsSection } from './runs';
import { chooseTarget } from './target';

const TARGET_ICONS: Record<Target['kind'], IconName> = {
  executable: 'terminal',
  java: 'cup',
  process: 'pulse',
};

function SaveDialog() {
  const [name, setName] = useState(experiment.savedName.value);
  async function run() {
    try {
      return await experiment.save(name.trim(), false);
    } catch (error) {
      if (!(error instanceof HttpError) || error.status !== 409) throw error;
    }
    const detail = 'The target and the instruments that were saved under this name will be lost.';
    const replaces = await confirm(`Replace ${name.trim()}?`, detail, { yes: 'Replace' });
    return replaces ? experiment.save(name.trim(), true) : STAYS_OPEN;
  }
  return (
    <Dialog title="Save the experiment" submit={{ label: 'Save', run }}>
      <TextField label="Name" required value={name} onChange={setName} />
    </Dialog>
  );
}

function TargetSection() {
  const target = experiment.target.value;
  const save = () => openDialog(<SaveDialog />);
  return (
    <section>
      <header>
        <h3>Target</h3>
        <ActionButton
          action={{ label: 'Save the experiment', icon: 'save', disabled: !target, run: save }}
        />
      </header>
      <button
        type="button"
        class={target ? 'target' : 'target vacant'}
        aria-label="Choose a target"
        title={target && commandOf(target)}
        onClick={chooseTarget}
      >
        <span class="emblem">
          <Icon name={target ? TARGET_ICONS[target.kind] : 'plus'} />
        </span>
        <span class="grow">
          <strong class="clip">{target ? nameOf(target) : 'Choose a target…'}</strong>
          <small class="clip">{target ? commandOf(target) : 'A program, a JAR or a process'}</small>
        </span>
      </button>
    </section>
  );
}

function ChosenSection() {
  const instruments = experiment.chosenInstruments.value.map(experiment.instrumentById);
  return (
    <section>
      <header>
        <h3>Instruments</h3>
      </header>
      <ul class="chosen chips" aria-label="Chosen instruments" {...acceptInstruments}>
        {instruments.map((instrument) => {
          const run = () => experiment.removeInstrument(instrument.id);
          const remove: Action = { label: `Remove ${instrument.name}`, icon: 'close', run };
          return (
            <li
              key={instrument.id}
              class="chip"
              onContextMenu={(event) => openMenu(event, [remove, scriptAction(instrument)])}
            >
              <InstrumentIcon instrument={instrument} />
              <span class="clip">{instrument.name}</span>
              <ActionButton action={remove} />
            </li>
          );
        })}
        {!instruments.length && (
          <small>The standard set, unless you drag others here or double-click them.</small>
        )}
      </ul>
    </section>
  );
}

function SavedRow({ saved }: { saved: Saved['experiments'][number] }) {
  const { name } = saved;
  const load = () => experiment.loadExperiment(saved);
  const actions: Action[] = [
    {
      label: `Run ${name}`,
      icon: 'play',
      disabled: experiment.isRunning.value,
      run: () => {
        load();
        attempt(experiment.run());
      },
    },
    {
      label: `Delete ${name}`,
      icon: 'trash',
      run: () =>
        confirmDeletion(
          `Delete ${name}?`,
          'Its target and its choice of instruments will be forgotten.',
          () => experiment.deleteSaved(name),
        ),
    },
  ];
  return (
    <li class="row saved">
      <button type="button" class="clip grow" title={commandOf(saved.target)} onClick={load}>
        {name} <small>{nameOf(saved.target)}</small>
      </button>
      <ActionButtons actions={actions} />
    </li>
  );
}

function SavedSection({ experiments, problems }: Saved) {
  if (!experiments.length && !problems.length) return null;
  return (
    <section>
      <header>
        <h3>Saved</h3>
      </header>
      <ul aria-label="Saved experiments">
        {experiments.map((saved) => (
          <SavedRow key={saved.name} saved={saved} />
        ))}
      </ul>
      {problems.map((text) => (
        <Problem key={text} tone="warning">
          {text}
        </Problem>
      ))}
    </section>
  );
}

export function ExperimentPane() {
  useEffect(() => void experiment.refreshSaved(), []);
  return (
    <div class="scroll experiment">
      <TargetSection />
      <ChosenSection />
      {experiment.saved.value.kind !== 'loading' && (
        <Loaded from={experiment.saved.value}>{(saved) => <SavedSection {...saved} />}</Loaded>
      )}
      <RunsSection />
      <InstrumentPalette />
    </div>
  );
}

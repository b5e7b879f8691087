/** The list of runs, each of which is kept until it is deleted or moved into a project. */
import { useEffect, useState } from 'preact/hooks';
import { type KeptRun, deleteRun, moveRun } from '../../api/runs';
import { formatBytes } from '../../model/format';
import { commandOf } from '../../model/target';
import { loadExperiment } from '../../state/experiment';
import { attempt, notify } from '../../state/notices';
import { tellWhatIsLeft } from '../../state/projects';
import { changeRuns, compareWith, refreshRuns, runs } from '../../state/runs';
import { openTrace, trace } from '../../state/traces';
import { deliveryActions } from '../hosts/delivery';
import type { Action } from '../kit/action';
import { Dialog, confirmDeletion, openDialog } from '../kit/dialog';
import { TextField } from '../kit/form';
import { MenuButton, openMenu } from '../kit/menu';
import { Problem } from '../kit/status';
import { ProjectField } from '../projects/import';

/** More would push the palette out of sight. */
const SHOWN_AT_FIRST = 4;

function MoveDialog({ run }: { run: KeptRun }) {
  const [project, setProject] = useState('');
  const [name, setName] = useState(run.name);
  async function move() {
    const to = { project: project.trim(), trace: name.trim() };
    await changeRuns(moveRun(run.id, to));
    notify('info', `${to.trace} is in the project ${to.project}`);
  }
  return (
    <Dialog title={`Move ${run.name} to a project`} submit={{ label: 'Move', run: move }}>
      <ProjectField
        required
        hint="It is made if it is new."
        value={project}
        onChange={setProject}
      />
      <TextField label="Name in the project" required value={name} onChange={setName} />
    </Dialog>
  );
}

function whenOf({ started_ms }: KeptRun): string {
  const start = new Date(started_ms);
  return start.toDateString() === new Date().toDateString()
    ? start.toLocaleTimeString()
    : start.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}

function actionsOn(run: KeptRun): Action[] {
  const { id, name, path, state, bytes, experiment } = run;
  const loss = `Its trace (${whenOf(run)}, ${formatBytes(bytes)}) will be removed for good.`;
  return [
    { label: 'View on the timeline', icon: 'timeline', run: () => attempt(openTrace(path)) },
    {
      label: 'Compare with the trace on screen',
      icon: 'chart',
      disabled: !trace.value || trace.value.path === path,
      run: () => attempt(compareWith(run)),
    },
    {
      label: 'Use its target and instruments',
      icon: 'flask',
      disabled: !experiment,
      run: () => experiment && loadExperiment(experiment),
    },
    ...deliveryActions(run, changeRuns),
    {
      label: 'Move to a project…',
      icon: 'database',
      disabled: state === 'live',
      run: () => openDialog(<MoveDialog run={run} />),
    },
    {
      label: 'Delete…',
      icon: 'trash',
      disabled: state === 'live',
      run: () =>
        confirmDeletion(`Delete ${name}?`, loss, () =>
          changeRuns(deleteRun(id).then(tellWhatIsLeft)),
        ),
    },
  ];
}

function Badge({ state, status }: KeptRun) {
  if (state === 'live') return <span class="badge good">live</span>;
  if (state === 'partial') return <span class="badge caution">partial</span>;
  return status ? <span class="badge">status {status}</span> : null;
}

function RunRow({ run }: { run: KeptRun }) {
  const actions = actionsOn(run);
  return (
    <li
      class="row run"
      aria-current={trace.value?.path === run.path}
      onContextMenu={(event) => openMenu(event, actions)}
    >
      <button
        type="button"
        class="grow"
        aria-label={`View ${run.name}`}
        title={run.experiment ? commandOf(run.experiment.target) : run.path}
        onClick={() => attempt(openTrace(run.path))}
      >
        <strong class="clip">{run.name}</strong>
        <small class="clip">
          {whenOf(run)} · {formatBytes(run.bytes)}
        </small>
      </button>
      <Badge {...run} />
      <MenuButton label={`Actions on ${run.name}`} actions={actions} />
    </li>
  );
}

export function RunsSection() {
  const [showsAll, setShowsAll] = useState(false);
  useEffect(() => void refreshRuns(), []);
  if (runs.value.kind === 'failed') return <Problem>{runs.value.reason}</Problem>;
  if (runs.value.kind === 'loading' || !runs.value.value.runs.length) return null;
  const all = runs.value.value.runs;
  return (
    <section>
      <header>
        <h3>Runs</h3>
        <small>{formatBytes(all.reduce((sum, { bytes }) => sum + bytes, 0))}</small>
      </header>
      <ul aria-label="Runs">
        {all.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map((run) => (
          <RunRow key={run.id} run={run} />
        ))}
      </ul>
      {all.length > SHOWN_AT_FIRST && (
        <button type="button" class="link" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show all ${all.length}`}
        </button>
      )}
    </section>
  );
}

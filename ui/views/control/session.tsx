import { useState } from 'preact/hooks';
import type { Domain, Session } from '../../api/control';
import { type Machine, selectedNode } from '../../state/control';
import { PathField } from '../browse';
import { Dialog } from '../kit/dialog';
import { Checkbox, Choice, TextField } from '../kit/form';
import { Problem } from '../kit/status';
import { ProjectField } from '../projects/import';

export const DOMAIN_NAMES: Record<Domain, string> = { ust: 'User space', kernel: 'Kernel' };

export const MODE_NAMES: Record<Session['mode'], string> = {
  normal: 'Normal',
  'flight-recorder': 'Flight recorder',
  snapshot: 'Snapshots only',
  'no-output': 'No output',
};

const MODE_HINTS: Record<Session['mode'], string> = {
  normal: 'Every event is written as it comes, and can be watched live.',
  'flight-recorder':
    'The latest events stay in memory, and are written on a snapshot and at the finish.',
  snapshot: 'The latest events stay in memory, and are written only on a snapshot.',
  'no-output': 'Nothing is written.',
};

export const domainsOf = (machine: Machine) =>
  machine.domains.map((name) => [name, DOMAIN_NAMES[name]] as const);

export const FixedNote = () => (
  <Problem tone="warning">These settings are fixed once a session has been started.</Problem>
);

/** Makes a session whose first channel is in `domain`, or shows the settings of `session`. */
export function SessionDialog(props: { machine: Machine; session?: Session; domain?: Domain }) {
  const { machine, session, domain = 'ust' } = props;
  const [name, setName] = useState(session?.name ?? '');
  const [path, setPath] = useState(session?.destination ?? session?.path ?? '');
  const [place, setPlace] = useState<'here' | 'host'>(
    session && !session.destination ? 'host' : 'here',
  );
  const [project, setProject] = useState('');
  const streams = machine.host !== undefined && place === 'here';
  const [mode, setMode] = useState(session?.mode ?? 'normal');
  const [append, setAppend] = useState(session?.append ?? false);
  const [consumers, setConsumers] = useState(String(session?.consumers ?? 1));
  const disabled = session !== undefined && session.state !== 'created';
  const modes = [...new Set(['normal', 'flight-recorder', 'snapshot', mode] as const)];

  async function run() {
    if (!/^\s*\d+\s*$/.test(consumers))
      throw new Error('The number of consumers must be a whole number.');
    const folder = path.trim() || undefined;
    if (streams && !folder && !project.trim())
      throw new Error('Name a folder or a project to stream the trace to.');
    const streaming = session ? {} : { destination: folder, project: project.trim() || undefined };
    const settings = {
      mode,
      append,
      consumers: Number(consumers),
      ...(streams ? streaming : { path: folder }),
    };
    if (session) return machine.change('configure', { session: session.name, ...settings });
    const created = await machine.createSession(name.trim() || undefined, settings, domain);
    return (selectedNode.value = machine.keyOf(created.description));
  }
  return (
    <Dialog
      title={session ? `Settings of ${session.name}` : 'New session'}
      submit={disabled ? undefined : { label: session ? 'Apply' : 'Create', run }}
    >
      {disabled && <FixedNote />}
      <TextField
        label="Name"
        placeholder="Automatic"
        disabled={!!session}
        value={name}
        onChange={setName}
      />
      {machine.host && (
        <div class="field">
          <span>Trace location</span>
          <Choice
            label="Trace location"
            options={[
              ['here', 'Streamed to this machine'],
              ['host', `Stored on ${machine.host}`],
            ]}
            disabled={!!session}
            value={place}
            onChange={setPlace}
          />
        </div>
      )}
      <PathField
        label="Trace path"
        wanted="folder"
        host={streams ? undefined : machine.host}
        placeholder={streams ? 'Inside the project' : 'A new folder in ~/lttng-traces'}
        disabled={disabled || !!session?.destination}
        value={path}
        onChange={setPath}
      />
      {streams && !session && (
        <ProjectField placeholder="None" value={project} onChange={setProject} />
      )}
      <Checkbox
        label="Append to a trace that is already there"
        disabled={disabled}
        checked={append}
        onChange={setAppend}
      />
      <div class="field">
        <span>Mode</span>
        <Choice
          label="Mode"
          options={modes.map((value) => [value, MODE_NAMES[value]])}
          disabled={disabled}
          value={mode}
          onChange={setMode}
        />
        <small>{MODE_HINTS[mode]}</small>
      </div>
      <TextField
        label="Consumers"
        hint="The threads that write the buffers to disk."
        disabled={disabled}
        value={consumers}
        onChange={setConsumers}
      />
    </Dialog>
  );
}

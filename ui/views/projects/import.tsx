import { useState } from 'preact/hooks';
import { importTrace, listProjects } from '../../api/projects';
import { baseName } from '../../model/format';
import { notify } from '../../state/notices';
import { changeProjects } from '../../state/projects';
import { useResource, valueOf } from '../../state/resource';
import { PathField } from '../browse';
import { HostField } from '../hosts/field';
import { Dialog } from '../kit/dialog';
import { Checkbox, TextField, type TextFieldProps } from '../kit/form';

/** One of those that there are, or a new name. */
export function ProjectField(field: Omit<TextFieldProps, 'label'>) {
  const known = valueOf(useResource(listProjects, []))?.projects ?? [];
  return (
    <TextField label="Project" {...field}>
      <select
        class="classes"
        aria-label="Projects that there are"
        value=""
        disabled={!known.length}
        onChange={(event) => field.onChange(event.currentTarget.value)}
      >
        <option value="">List…</option>
        {known.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </TextField>
  );
}

interface Given {
  project?: string;
  host?: string;
  path?: string;
  name?: string;
  /** It cannot be copied yet. */
  isGrowing?: boolean;
}

export function ImportDialog(given: Given) {
  const [project, setProject] = useState(given.project ?? '');
  const [host, setHost] = useState(given.host);
  const [path, setPath] = useState(given.path ?? '');
  const [name, setName] = useState(given.name ?? '');
  const [link, setLink] = useState(!!given.isGrowing);
  async function run() {
    const entry = { project: project.trim(), trace: name.trim() || baseName(path.trim()) };
    await changeProjects(
      importTrace({ ...entry, path: path.trim(), ...(host ? { host } : { link }) }),
    );
    notify('info', `${entry.trace} is in the project ${entry.project}`);
  }
  return (
    <Dialog title="Import a trace" submit={{ label: host ? 'Download' : 'Import', run }}>
      <ProjectField
        required
        hint="It is made if it is new."
        value={project}
        onChange={setProject}
      />
      {given.path === undefined && <HostField value={host} onChange={setHost} />}
      <PathField
        label={host ? `Trace on ${host}` : 'Trace'}
        wanted="trace"
        host={host}
        required
        disabled={given.path !== undefined}
        value={path}
        onChange={setPath}
      />
      <TextField
        label="Name in the project"
        placeholder={baseName(path)}
        value={name}
        onChange={setName}
      />
      {!host && (
        <Checkbox
          label="Link only: leave it where it is"
          disabled={given.isGrowing}
          checked={link}
          onChange={setLink}
        />
      )}
    </Dialog>
  );
}

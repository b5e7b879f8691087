import { useEffect, useState } from 'preact/hooks';
import * as api from '../../api/projects';
import { counted, formatBytes } from '../../model/format';
import { attempt } from '../../state/notices';
import { changeProjects, projects, refreshProjects, tellWhatIsLeft } from '../../state/projects';
import { openTrace } from '../../state/traces';
import { deliveryActions } from '../hosts/delivery';
import { type Action, ActionButtons } from '../kit/action';
import { confirmDeletion, openDialog } from '../kit/dialog';
import { askForName } from '../kit/naming';
import { Empty, Loaded } from '../kit/status';
import { Tree, type TreeNode } from '../kit/tree';
import { ImportDialog } from './import';

const STATE_TONES = { live: 'good', partial: 'caution', missing: 'bad' };

const newProjectAction: Action = {
  label: 'New project…',
  icon: 'plus',
  run: () => askForName('New project', 'Create', (name) => changeProjects(api.createProject(name))),
};

const importAction = (project?: string): Action => ({
  label: 'Import a trace…',
  icon: 'download',
  run: () => openDialog(<ImportDialog project={project} />),
});

function upkeepActions(entry: api.Entry, loss: string): Action[] {
  const name = entry.trace ?? entry.project;
  const rename = (to: string) => changeProjects(api.renameEntry(entry, to));
  const remove = () => changeProjects(api.deleteEntry(entry).then(tellWhatIsLeft));
  return [
    {
      label: 'Rename…',
      icon: 'sliders',
      run: () => askForName(`Rename ${name}`, 'Rename', rename, name),
    },
    {
      label: 'Delete…',
      icon: 'trash',
      run: () => confirmDeletion(`Delete ${name}?`, loss, remove),
    },
  ];
}

function traceNode(project: string, trace: api.ProjectTrace): TreeNode {
  const { name, path, link, state, bytes } = trace;
  const loss = link
    ? `Only the link is removed. The trace in ${link} stays.`
    : `Its ${formatBytes(bytes)} will be removed for good.`;
  return {
    key: path,
    icon: link ? 'link' : 'timeline',
    label: name,
    note: state === 'missing' ? link : formatBytes(bytes),
    badge: state === 'complete' ? undefined : { text: state, tone: STATE_TONES[state] },
    actions: [
      { label: 'View on the timeline', icon: 'timeline', run: () => attempt(openTrace(path)) },
      ...deliveryActions(trace, changeProjects),
      ...upkeepActions({ project, trace: name }, loss),
    ],
  };
}

function projectNode({ name, path, traces }: api.Project): TreeNode {
  const own = traces.filter(({ link }) => !link).length;
  const loss = `It holds ${counted(own, 'trace')}, which will be removed for good. What it links to stays.`;
  return {
    key: path,
    icon: 'folder',
    label: name,
    note: traces.length ? undefined : 'empty',
    children: traces.map((trace) => traceNode(name, trace)),
    actions: [
      importAction(name),
      {
        label: 'View all on one timeline',
        icon: 'timeline',
        disabled: !traces.length,
        run: () => attempt(openTrace(path)),
      },
      ...upkeepActions({ project: name }, own ? loss : 'No trace is removed with it.'),
    ],
  };
}

export function ProjectsPane() {
  const [selected, setSelected] = useState('');
  useEffect(() => void refreshProjects(), []);
  return (
    <>
      <div class="toolbar" role="toolbar" aria-label="Projects">
        <ActionButtons actions={[newProjectAction, importAction()]} />
      </div>
      <Loaded from={projects.value}>
        {(known) =>
          known.projects.length ? (
            <Tree
              label="Projects"
              roots={known.projects.map(projectNode)}
              selected={selected}
              onSelect={setSelected}
            />
          ) : (
            <Empty icon="folder" title="No project yet">
              A project keeps traces together, under names that you choose.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

import { useRef, useState } from 'preact/hooks';
import { type Folder, listFolder } from '../../api/experiments';
import { LOCAL, askAgent, writeFile } from '../../api/hosts';
import { formatBytes } from '../../model/format';
import { attempt } from '../../state/notices';
import { useResource, valueOf } from '../../state/resource';
import { openTrace } from '../../state/traces';
import { ENTRY_ICONS, isFolder, isPack, pathIn } from '../browse';
import { type Action, ActionButtons } from '../kit/action';
import { openDialog } from '../kit/dialog';
import { SearchBox } from '../kit/form';
import { Icon } from '../kit/icon';
import { askForName } from '../kit/naming';
import { LongTable } from '../kit/rows';
import { Empty, Loaded } from '../kit/status';
import { ImportDialog } from '../projects/import';
import { editFile } from './editor';
import { downloadFile, uploadFile } from './file_actions';

type Entry = Folder['entries'][number];

function actionsOn(host: string, path: string, entry: Entry): Action[] {
  const view: Action = { label: 'View', icon: 'timeline', run: () => attempt(openTrace(path)) };
  const download: Action = {
    label: 'Download',
    icon: 'download',
    run: () => attempt(downloadFile(host, path)),
  };
  if (!isFolder(entry)) return host === LOCAL && isPack(entry) ? [view, download] : [download];
  if (entry.kind !== 'trace') return [];
  const dialog = <ImportDialog host={host === LOCAL ? undefined : host} path={path} />;
  const toProject: Action = { label: 'Import…', icon: 'database', run: () => openDialog(dialog) };
  return host === LOCAL ? [view, toProject] : [toProject];
}

function Listing(props: { host: string; folder: Folder; onEnter: (path: string) => void }) {
  const { host, folder } = props;
  function row(entry: Entry) {
    const path = pathIn(folder, entry.name);
    const open = () =>
      isFolder(entry)
        ? props.onEnter(path)
        : attempt(editFile(host, path, () => props.onEnter(folder.path)));
    return (
      <tr key={entry.name}>
        <td>
          <button type="button" class="row entry" onClick={open}>
            <Icon name={ENTRY_ICONS[entry.kind]} />
            <span class="clip">{entry.name}</span>
          </button>
        </td>
        <td class="number">{isFolder(entry) ? '' : formatBytes(entry.size)}</td>
        <td class="muted">{new Date(entry.modified_s * 1000).toLocaleString()}</td>
        <td class="actions">
          <ActionButtons actions={actionsOn(host, path, entry)} />
        </td>
      </tr>
    );
  }
  if (!folder.entries.length) return <Empty icon="folder" title="This folder is empty" />;
  const head = (
    <>
      <th>Name</th>
      <th class="number narrow">Size</th>
      <th class="date">Modified</th>
      <th class="actions" aria-label="Actions" />
    </>
  );
  const rowAt = (index: number) => folder.entries.slice(index, index + 1).map(row);
  return (
    <LongTable label="Files" head={head} count={folder.entries.length} row={rowAt}>
      {folder.cut && <small>There are more. Type the path to reach them.</small>}
    </LongTable>
  );
}

export function FilesView({ host }: { host: string }) {
  const [place, setPlace] = useState({ path: '' });
  const [typed, setTyped] = useState<string>();
  const picker = useRef<HTMLInputElement>(null);
  const listing = useResource(() => listFolder(place.path, host), [place]);
  const folder = valueOf(listing);
  const enter = (path: string) => {
    setPlace({ path });
    setTyped(undefined);
  };
  const refresh = () => enter(place.path);
  const inside = (name: string) => (folder ? pathIn(folder, name) : name);
  const create = (label: string, make: (path: string) => Promise<unknown>) => ({
    label: `${label}…`,
    disabled: !folder,
    run: () => askForName(label, 'Create', (name) => make(inside(name)).then(refresh)),
  });
  function upload(input: HTMLInputElement) {
    for (const file of Array.from(input.files ?? []))
      attempt(uploadFile(host, inside(file.name), file).then(refresh));
    input.value = '';
  }
  const actions: Action[] = [
    { label: 'Parent folder', icon: 'up', run: () => enter(folder?.parent ?? '/') },
    { label: 'Refresh', icon: 'refresh', run: refresh },
    { icon: 'file', ...create('New file', (path) => writeFile(host, path, new Blob())) },
    { icon: 'plus', ...create('New folder', (path) => askAgent(host, 'make-folder', { path })) },
    { label: 'Upload…', icon: 'upload', disabled: !folder, run: () => picker.current?.click() },
  ];
  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Folder"
          icon="folder"
          value={typed ?? folder?.path ?? place.path}
          onChange={setTyped}
          onEnter={() => enter(typed ?? place.path)}
        />
        <ActionButtons actions={actions} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={(event) => upload(event.currentTarget)}
        />
      </div>
      <Loaded from={listing}>
        {(value) => <Listing host={host} folder={value} onEnter={enter} />}
      </Loaded>
    </>
  );
}

/** Choosing among the server's files, which a browser's own dialog cannot name. */
import { useState } from 'preact/hooks';
import { type Folder, listFolder } from '../api/experiments';
import { includesText } from '../model/format';
import { useResource, valueOf } from '../state/resource';
import { openTrace } from '../state/traces';
import { type Action, ActionButton } from './kit/action';
import { Dialog, openDialog } from './kit/dialog';
import { moveFocus } from './kit/focus';
import { SearchBox, TextField, type TextFieldProps } from './kit/form';
import { Icon, type IconName } from './kit/icon';
import { Empty, Loaded } from './kit/status';

type Entry = Folder['entries'][number];
type Wanted = 'executable' | 'jar' | 'folder' | 'trace' | 'jvm';

const SHOWN_LIMIT = 500;

export const ENTRY_ICONS: Record<Entry['kind'], IconName> = {
  folder: 'folder',
  trace: 'timeline',
  executable: 'terminal',
  file: 'file',
};

/** Which entries are an answer. Folders are listed besides, to go into. */
const ANSWERS: Record<Wanted, (entry: Entry) => boolean> = {
  executable: ({ kind }) => kind === 'executable',
  jvm: ({ kind }) => kind === 'executable',
  jar: ({ kind, name }) => kind !== 'folder' && /\.[jw]ar$/i.test(name),
  trace: (entry) => entry.kind === 'trace' || isPack(entry),
  folder: () => false,
};

export const isFolder = ({ kind }: Entry) => kind === 'folder' || kind === 'trace';
export const isPack = (entry: Entry) => !isFolder(entry) && /\.tar\.zst$/i.test(entry.name);
export const pathIn = (folder: Folder, name: string) => `${folder.path.replace(/\/$/, '')}/${name}`;

function Listing(props: {
  folder: Folder;
  wanted: Wanted;
  filter: string;
  chosen?: string;
  onEnter: (path: string) => void;
  onChoose: (path: string) => void;
}) {
  const { folder, wanted, filter } = props;
  const entries = folder.entries.filter(
    (entry) =>
      (isFolder(entry) || ANSWERS[wanted](entry)) &&
      includesText(entry.name, filter) &&
      (!entry.name.startsWith('.') || filter.startsWith('.')),
  );
  if (!entries.length) return <Empty icon="folder" title="Nothing to choose in this folder" />;
  return (
    <>
      {entries.slice(0, SHOWN_LIMIT).map((entry) => {
        const path = pathIn(folder, entry.name);
        const isAnswer = ANSWERS[wanted](entry);
        return (
          <button
            key={entry.name}
            type="button"
            class="pick"
            aria-current={path === props.chosen}
            onClick={() => (isAnswer ? props.onChoose : props.onEnter)(path)}
            onDblClick={(event) => isAnswer && event.currentTarget.form?.requestSubmit()}
          >
            <Icon name={ENTRY_ICONS[entry.kind]} />
            <span class="clip grow">{entry.name}</span>
            {!isAnswer && <Icon name="right" />}
          </button>
        );
      })}
      {(folder.cut || entries.length > SHOWN_LIMIT) && (
        <small class="pick">There are more. Narrow the list, or type the path.</small>
      )}
    </>
  );
}

function BrowseDialog(props: {
  title: string;
  wanted: Wanted;
  start: string;
  host?: string;
  onChoose: (path: string) => unknown;
}) {
  const [path, setPath] = useState(props.start);
  /** What was typed or clicked. Without it, the folder on show is the answer. */
  const [chosen, setChosen] = useState<string>();
  const [filter, setFilter] = useState('');
  const listing = useResource(() => listFolder(path, props.host), [path]);
  const folder = valueOf(listing);
  const takesFolder = props.wanted !== 'executable' && props.wanted !== 'jar';
  const answer = chosen ?? (takesFolder ? folder?.path : undefined) ?? '';
  const enter = (next: string) => {
    setPath(next);
    setChosen(undefined);
    setFilter('');
  };
  const up = folder?.parent ?? '/';
  return (
    <Dialog
      title={props.title}
      submit={{ label: 'Choose', disabled: !answer, run: () => props.onChoose(answer) }}
    >
      <TextField
        label="Path"
        value={chosen ?? folder?.path ?? path}
        onChange={(text) => {
          setChosen(text);
          if (text.endsWith('/')) setPath(text);
        }}
      >
        <ActionButton action={{ label: 'Parent folder', icon: 'up', run: () => enter(up) }} />
      </TextField>
      <SearchBox label="Narrow the list" value={filter} onChange={setFilter} />
      <div class="well tall" onKeyDown={(event) => moveFocus(event, 'button')}>
        <Loaded from={listing}>
          {(value) => (
            <Listing
              folder={value}
              wanted={props.wanted}
              filter={filter}
              chosen={chosen}
              onEnter={enter}
              onChoose={setChosen}
            />
          )}
        </Loaded>
      </div>
    </Dialog>
  );
}

export function PathField({
  wanted,
  host,
  ...field
}: TextFieldProps & { wanted: Wanted; host?: string }) {
  const start = field.value.startsWith('/') ? field.value : '';
  const browse = () =>
    openDialog(
      <BrowseDialog
        title={field.label}
        wanted={wanted}
        start={start}
        host={host}
        onChoose={field.onChange}
      />,
    );
  return (
    <TextField {...field}>
      <button
        type="button"
        class="button plain"
        aria-label={`Browse for ${field.label}`}
        disabled={field.disabled}
        onClick={browse}
      >
        Browse…
      </button>
    </TextField>
  );
}

export const openTraceAction: Action = {
  label: 'Open a trace',
  icon: 'folder',
  keys: 'Alt+O',
  run: () =>
    openDialog(<BrowseDialog title="Open a trace" wanted="trace" start="" onChoose={openTrace} />),
};

import { useState } from 'preact/hooks';
import * as api from '../../api/experiments';
import { includesText } from '../../model/format';
import { target } from '../../state/experiment';
import { isConnected } from '../../state/hosts';
import { useResource, valueOf } from '../../state/resource';
import { PathField } from '../browse';
import { HostField } from '../hosts/field';
import { ActionButton } from '../kit/action';
import { Dialog, openDialog } from '../kit/dialog';
import { moveFocus } from '../kit/focus';
import { Choice, SearchBox, TextField } from '../kit/form';
import { Empty, Loaded } from '../kit/status';

const KINDS = [
  ['executable', 'Executable'],
  ['java', 'Java'],
  ['process', 'Running process'],
] as const;

/** The text of every form, so that a look at another kind of target loses nothing. */
type Draft = Partial<Omit<api.ExecutableTarget, 'kind'> & Omit<api.JavaTarget, 'kind'>>;
type Bind = (key: keyof Draft) => { value: string; onChange: (value: string) => void };

interface FieldsProps {
  bind: Bind;
  host?: string;
}

function CommonFields({ bind, host }: FieldsProps) {
  return (
    <>
      <TextField
        label="Arguments"
        hint="Quote as in a shell. Nothing is expanded."
        {...bind('arguments')}
      />
      <PathField
        host={host}
        label="Working directory"
        wanted="folder"
        placeholder={host ? 'Where ssh logs in' : 'Where Tracelight was started'}
        {...bind('directory')}
      />
    </>
  );
}

function JavaFields({ bind, host }: FieldsProps) {
  const jar = bind('jar').value;
  const listing = useResource(
    async (signal) =>
      /\.[jw]ar$/i.test(jar) ? api.listMainClasses({ path: jar, host }, signal) : undefined,
    [jar, host, isConnected(host ?? '')],
  );
  const { main_class, classes } = valueOf(listing) ?? {};
  return (
    <>
      <PathField
        host={host}
        label="JAR file"
        wanted="jar"
        required
        hint={listing.kind === 'failed' ? listing.reason : undefined}
        {...bind('jar')}
      />
      <TextField
        label="Main class"
        placeholder={main_class ?? 'The one that the JAR names'}
        {...bind('main_class')}
      >
        <select
          class="classes"
          aria-label="Main classes in the JAR"
          value=""
          disabled={!classes?.length}
          onChange={(event) => bind('main_class').onChange(event.currentTarget.value)}
        >
          <option value="">List…</option>
          {classes?.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </TextField>
      <PathField
        host={host}
        label="JVM path"
        wanted="jvm"
        placeholder="The java on PATH"
        {...bind('jvm')}
      />
      <TextField label="JVM options" {...bind('options')} />
    </>
  );
}

function Processes({
  host,
  pid,
  onChange,
}: {
  host?: string;
  pid?: number;
  onChange: (pid: number) => void;
}) {
  const [filter, setFilter] = useState('');
  const [round, setRound] = useState(0);
  const listing = useResource(
    () => api.listProcesses(host),
    [round, host, isConnected(host ?? '')],
  );
  return (
    <>
      <div class="row">
        <SearchBox label="Find a process" value={filter} onChange={setFilter} />
        <ActionButton
          action={{ label: 'Refresh', icon: 'refresh', run: () => setRound(round + 1) }}
        />
      </div>
      <div class="well tall" onKeyDown={(event) => moveFocus(event, 'button')}>
        <Loaded from={listing}>
          {({ processes }) => {
            const shown = processes.filter((process) =>
              includesText(Object.values(process).join(' '), filter),
            );
            if (!shown.length) return <Empty icon="search" title="No such process" />;
            return shown.reverse().map((process) => (
              <button
                key={process.pid}
                type="button"
                class="pick"
                aria-current={process.pid === pid}
                onClick={() => onChange(process.pid)}
                onDblClick={(event) => event.currentTarget.form?.requestSubmit()}
              >
                <small class="pid">{process.pid}</small>
                <strong>{process.name}</strong>
                <small class="clip grow">{process.command}</small>
                <small>{process.user}</small>
              </button>
            ));
          }}
        </Loaded>
      </div>
    </>
  );
}

function targetOf(kind: api.Target['kind'], draft: Draft, pid?: number): api.Target | undefined {
  const given = (key: keyof Draft) => draft[key]?.trim() || undefined;
  const common = { arguments: given('arguments'), directory: given('directory') };
  const [path, jar] = [given('path'), given('jar')];
  if (kind === 'process') return pid === undefined ? undefined : { kind, pid };
  if (kind === 'executable') return path === undefined ? undefined : { kind, path, ...common };
  const java = { jvm: given('jvm'), options: given('options'), main_class: given('main_class') };
  return jar === undefined ? undefined : { kind, jar, ...java, ...common };
}

function TargetDialog({ before }: { before?: api.Target }) {
  const [kind, setKind] = useState(before?.kind ?? 'executable');
  const [draft, setDraft] = useState<Draft>(before?.kind === 'process' ? {} : { ...before });
  const [pid, setPid] = useState(before?.kind === 'process' ? before.pid : undefined);
  const [host, setHost] = useState(before?.host);
  const bind: Bind = (key) => ({
    value: draft[key] ?? '',
    onChange: (value) => setDraft((latest) => ({ ...latest, [key]: value })),
  });
  const chosen = targetOf(kind, draft, pid);
  return (
    <Dialog
      title="Choose a target"
      submit={{
        label: 'OK',
        disabled: !chosen,
        run: () => (target.value = chosen && { ...chosen, host }),
      }}
    >
      <HostField
        value={host}
        onChange={(name) => {
          setHost(name);
          setPid(undefined);
        }}
      />
      <Choice label="Kind of target" options={KINDS} value={kind} onChange={setKind} />
      {kind === 'executable' && (
        <PathField host={host} label="Program" wanted="executable" required {...bind('path')} />
      )}
      {kind === 'java' && <JavaFields bind={bind} host={host} />}
      {kind === 'process' ? (
        <Processes host={host} pid={pid} onChange={setPid} />
      ) : (
        <CommonFields bind={bind} host={host} />
      )}
    </Dialog>
  );
}

export const chooseTarget = (): void => openDialog(<TargetDialog before={target.value} />);

import { useState } from 'preact/hooks';
import { type Process, listProcesses } from '../../api/experiments';
import { LOCAL, askAgent } from '../../api/hosts';
import { includesText } from '../../model/format';
import { target } from '../../state/experiment';
import { useResource } from '../../state/resource';
import { sidePane } from '../../state/shell';
import { type Action, ActionButton, ActionButtons } from '../kit/action';
import { Dialog, openDialog } from '../kit/dialog';
import { Choice, SearchBox } from '../kit/form';
import { LongTable } from '../kit/rows';
import { Loaded } from '../kit/status';

const SIGNALS = { TERM: 15, INT: 2, HUP: 1, KILL: 9, STOP: 19, CONT: 18, USR1: 10, USR2: 12 };
const SIGNAL_NAMES = Object.keys(SIGNALS) as (keyof typeof SIGNALS)[];

function SignalDialog(props: { host: string; process: Process; onSent: () => void }) {
  const { pid, name, command } = props.process;
  const [chosen, setChosen] = useState<keyof typeof SIGNALS>('TERM');
  const run = () =>
    askAgent(props.host, 'signal', { pid, signal: SIGNALS[chosen] }).then(props.onSent);
  return (
    <Dialog title={`Signal ${name} (${pid})`} submit={{ label: 'Send', danger: true, run }}>
      <p class="mono clip">{command}</p>
      <Choice
        label="Signal"
        options={SIGNAL_NAMES.map((signal) => [signal, signal])}
        value={chosen}
        onChange={setChosen}
      />
    </Dialog>
  );
}

export function ProcessesView({ host }: { host: string }) {
  const [filter, setFilter] = useState('');
  const [round, setRound] = useState(0);
  const listing = useResource(() => listProcesses(host), [round]);
  const refresh = () => setRound((last) => last + 1);
  const actionsOn = (process: Process): Action[] => [
    {
      label: 'Attach instruments',
      icon: 'flask',
      run: () => {
        target.value = {
          kind: 'process',
          pid: process.pid,
          host: host === LOCAL ? undefined : host,
        };
        sidePane.value = 'experiment';
      },
    },
    {
      label: 'Send a signal…',
      icon: 'stop',
      run: () => openDialog(<SignalDialog host={host} process={process} onSent={refresh} />),
    },
  ];
  const row = (process: Process) => (
    <tr key={process.pid}>
      <td class="number">{process.pid}</td>
      <td>{process.name}</td>
      <td class="muted">{process.user}</td>
      <td class="mono" title={process.command}>
        {process.command}
      </td>
      <td class="actions">
        <ActionButtons actions={actionsOn(process)} />
      </td>
    </tr>
  );
  const head = (
    <>
      <th class="number narrow">Process</th>
      <th class="date">Name</th>
      <th class="narrow">User</th>
      <th>Command</th>
      <th class="actions" aria-label="Actions" />
    </>
  );
  return (
    <>
      <div class="toolbar">
        <SearchBox label="Find a process" value={filter} onChange={setFilter} />
        <ActionButton action={{ label: 'Refresh', icon: 'refresh', run: refresh }} />
      </div>
      <Loaded from={listing}>
        {({ processes }) => {
          const shown = processes
            .filter((process) => includesText(Object.values(process).join(' '), filter))
            .reverse();
          const rowAt = (index: number) => shown.slice(index, index + 1).map(row);
          return <LongTable label="Processes" head={head} count={shown.length} row={rowAt} />;
        }}
      </Loaded>
    </>
  );
}

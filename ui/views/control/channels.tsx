/** A session's channels in a table. The first row sets a column for them all. */
import { useState } from 'preact/hooks';
import type { Channel, Domain } from '../../api/control';
import { type ChannelForm, editOf, formOf } from '../../model/channel_form';
import type { Machine } from '../../state/control';
import { ActionButton } from '../kit/action';
import { Dialog, openDialog } from '../kit/dialog';
import { Checkbox, Choice, TextField } from '../kit/form';
import { DOMAIN_NAMES, FixedNote, domainsOf } from './session';

const COLUMNS: readonly (readonly [keyof ChannelForm, string])[] = [
  ['enabled', 'Enabled'],
  ['overwrite', 'Overwrite'],
  ['count', 'Sub-buffers'],
  ['size', 'Sub-buffer size'],
  ['timer', 'Timer in ms'],
];

const keyOf = ({ domain, name }: Channel) => `${domain}/${name}`;

function NewChannelDialog({ machine, session }: { machine: Machine; session: string }) {
  const [name, setName] = useState('');
  const [domain, setDomain] = useState<Domain>('ust');
  return (
    <Dialog
      title="New channel"
      submit={{ label: 'Add', run: () => machine.addChannel(session, domain, name.trim()) }}
    >
      <TextField label="Name" required value={name} onChange={setName} />
      <Choice label="Provider" options={domainsOf(machine)} value={domain} onChange={setDomain} />
    </Dialog>
  );
}

/** Shows what `forms` have in common. */
function Cells(props: {
  of: string;
  forms: readonly ChannelForm[];
  isFixed: boolean;
  onChange: (part: Partial<ChannelForm>) => void;
}) {
  return COLUMNS.map(([column, title]) => {
    const values = [...new Set(props.forms.map((form) => form[column]))];
    const [label, disabled] = [`${title} of ${props.of}`, props.isFixed && column !== 'enabled'];
    const set = (value: string | boolean) => props.onChange({ [column]: value });
    return (
      <td key={column}>
        {typeof values[0] === 'boolean' ? (
          <Checkbox
            bare
            label={label}
            disabled={disabled}
            checked={values.every(Boolean)}
            onChange={set}
          />
        ) : (
          <input
            type="text"
            aria-label={label}
            disabled={disabled}
            placeholder={values.length > 1 ? 'Various' : 'Default'}
            value={values.length > 1 ? '' : values[0]}
            onInput={(event) => set(event.currentTarget.value)}
          />
        )}
      </td>
    );
  });
}

export function ChannelsDialog({ machine, session }: { machine: Machine; session: string }) {
  const { channels = [], state } = machine.openSessions.find(({ name }) => name === session) ?? {};
  const [typed, setTyped] = useState<ReadonlyMap<string, ChannelForm>>(new Map());
  const isFixed = state !== 'created';
  const shown = (channel: Channel) => typed.get(keyOf(channel)) ?? formOf(channel);
  const cells = (of: string, some: readonly Channel[]) => (
    <Cells
      of={of}
      forms={some.map(shown)}
      isFixed={isFixed}
      onChange={(part) =>
        setTyped(
          new Map([
            ...typed,
            ...some.map((channel) => [keyOf(channel), { ...shown(channel), ...part }] as const),
          ]),
        )
      }
    />
  );
  const apply = () =>
    machine.configureChannels(
      session,
      channels.map((channel) => editOf(channel, shown(channel))),
    );
  const add = () => openDialog(<NewChannelDialog machine={machine} session={session} />);
  return (
    <Dialog
      title={`Channels of ${session}`}
      wide
      submit={{ label: 'Apply', run: apply }}
      footer={
        <ActionButton look="plain" action={{ label: 'New channel…', icon: 'plus', run: add }} />
      }
    >
      {isFixed && <FixedNote />}
      <div class="well">
        <table class="grid channels">
          <thead>
            <tr>
              <th class="filler">Channel</th>
              {COLUMNS.map(([column, title]) => (
                <th key={column}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {channels.length > 1 && (
              <tr class="all">
                <td>All channels</td>
                {cells('all channels', channels)}
              </tr>
            )}
            {channels.map((channel) => (
              <tr key={keyOf(channel)}>
                <td>
                  {channel.name} <small>{DOMAIN_NAMES[channel.domain].toLowerCase()}</small>
                </td>
                {cells(channel.name, [channel])}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <small>
        Full buffers drop the newest events, or with Overwrite the oldest. The timer is how often
        events reach the files.
      </small>
    </Dialog>
  );
}

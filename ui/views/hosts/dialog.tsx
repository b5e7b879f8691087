import { useState } from 'preact/hooks';
import { type HostSettings, SUBSYSTEMS, saveHost } from '../../api/hosts';
import { changeHosts } from '../../state/hosts';
import { Dialog, STAYS_OPEN } from '../kit/dialog';
import { Checkbox, TextField } from '../kit/form';
import { mayDisconnect } from './disconnecting';
import { SUBSYSTEM_LOOKS } from './looks';

type Texts = Record<'name' | 'address' | 'user' | 'port' | 'description' | 'program', string>;

/** Adds a host, or edits `before`. */
export function HostDialog({ before }: { before?: HostSettings }) {
  const [texts, setTexts] = useState<Texts>({
    name: before?.name ?? '',
    address: before?.address ?? '',
    user: before?.user ?? '',
    port: before?.port?.toString() ?? '',
    description: before?.description ?? '',
    program: before?.program ?? '',
  });
  const [subsystems, setSubsystems] = useState(before?.subsystems ?? SUBSYSTEMS);
  const [sudo, setSudo] = useState(before?.sudo ?? false);
  const [verifiesKey, setVerifiesKey] = useState(before?.verify_key ?? true);
  const bind = (key: keyof Texts) => ({
    value: texts[key],
    onChange: (value: string) => setTexts((latest) => ({ ...latest, [key]: value })),
  });

  async function run() {
    const given = (key: keyof Texts) => texts[key].trim();
    if (!/^\d*$/.test(given('port'))) throw new Error('The port must be a whole number.');
    const host = {
      name: given('name') || given('address'),
      address: given('address'),
      user: given('user'),
      port: given('port') ? Number(given('port')) : undefined,
      description: given('description'),
      program: given('program'),
      sudo,
      verify_key: verifiesKey,
      subsystems,
    };
    if (before && !(await mayDisconnect(before.name))) return STAYS_OPEN;
    return changeHosts(saveHost(host, !!before));
  }
  return (
    <Dialog
      title={before ? `Settings of ${before.name}` : 'New host'}
      submit={{ label: before ? 'Apply' : 'Add', run }}
    >
      <TextField
        label="Address"
        required
        hint="A name, an IP address or an entry of your ssh_config."
        {...bind('address')}
      />
      <div class="field-row">
        <TextField label="User" placeholder="As ssh has it" {...bind('user')} />
        <TextField label="Port" placeholder="As ssh has it" {...bind('port')} />
      </div>
      <div class="field-row">
        <TextField label="Name" placeholder="The address" disabled={!!before} {...bind('name')} />
        <TextField label="Description" {...bind('description')} />
      </div>
      <TextField
        label="Tracelight's path there"
        placeholder="On the PATH, or in ~/.local/bin"
        {...bind('program')}
      />
      <Checkbox label="Verify its host key" checked={verifiesKey} onChange={setVerifiesKey} />
      <Checkbox label="Use sudo, to trace its kernel" checked={sudo} onChange={setSudo} />
      <div class="field">
        <span>Subsystems</span>
        <div class="row subsystems">
          {SUBSYSTEMS.map((name) => (
            <Checkbox
              key={name}
              label={SUBSYSTEM_LOOKS[name].title}
              checked={subsystems.includes(name)}
              onChange={(isOn) =>
                setSubsystems(isOn ? [...subsystems, name] : subsystems.filter((on) => on !== name))
              }
            />
          ))}
        </div>
      </div>
    </Dialog>
  );
}

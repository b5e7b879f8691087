import { useState } from 'preact/hooks';
import { Dialog, openDialog } from './dialog';
import { TextField } from './form';

type Run = (name: string) => Promise<unknown>;

function NameDialog(props: { title: string; label: string; run: Run; before: string }) {
  const [name, setName] = useState(props.before);
  return (
    <Dialog title={props.title} submit={{ label: props.label, run: () => props.run(name.trim()) }}>
      <TextField label="Name" required value={name} onChange={setName} />
    </Dialog>
  );
}

export function askForName(title: string, label: string, run: Run, before = ''): void {
  openDialog(<NameDialog title={title} label={label} run={run} before={before} />);
}

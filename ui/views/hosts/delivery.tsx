/** What can be done about a trace of which a host has more. */
import { useState } from 'preact/hooks';
import type { Session } from '../../api/control';
import { abandonTrace, redirectSpool } from '../../api/hosts';
import type { ProjectTrace } from '../../api/projects';
import { formatBytes } from '../../model/format';
import type { Machine } from '../../state/control';
import { resume } from '../../state/hosts';
import { attempt } from '../../state/notices';
import { PathField } from '../browse';
import type { Action } from '../kit/action';
import { Dialog, openDialog } from '../kit/dialog';

/** `showing` takes the work, and brings the list that has the trace up to date after it. */
export function deliveryActions(
  { name, path, state }: ProjectTrace,
  showing: (work: Promise<unknown>) => Promise<unknown>,
): Action[] {
  if (state !== 'partial') return [];
  const abandon = () => showing(abandonTrace(path));
  return [
    { label: 'Resume delivery', icon: 'download', run: () => attempt(showing(resume(path))) },
    {
      label: 'Abandon the rest…',
      icon: 'close',
      run: () =>
        openDialog(
          <Dialog
            title={`Abandon the rest of ${name}?`}
            submit={{ label: 'Abandon', danger: true, run: abandon }}
          >
            <p>
              What has come is kept. What its host has not delivered will never be added, and the
              trace will say that its end is missing.
            </p>
          </Dialog>,
        ),
    },
  ];
}

/** Undefined if all is here, or is on its way. */
export function undeliveredOf({ host }: Machine, { delivery }: Session) {
  if (!delivery || delivery.state === 'receiving') return undefined;
  const waiting = `Up to ${formatBytes(delivery.bytes)} is waiting on ${host ?? ''}`;
  return delivery.state === 'waiting'
    ? `${waiting}.`
    : `${waiting}, and the folder that it was streamed to is gone or abandoned.`;
}

function RedirectDialog({ machine, session }: { machine: Machine; session: Session }) {
  const [path, setPath] = useState('');
  const run = () =>
    redirectSpool(machine.host ?? '', session.delivery?.spool ?? '', path.trim()).finally(
      machine.refresh,
    );
  return (
    <Dialog title={`Resume the delivery of ${session.name}`} submit={{ label: 'Resume', run }}>
      <p>{undeliveredOf(machine, session)}</p>
      <PathField
        label="Deliver to"
        wanted="folder"
        required
        hint="The old folder in its new place, or a new folder, which gets what the host still holds."
        value={path}
        onChange={setPath}
      />
    </Dialog>
  );
}

export function resumeActions(machine: Machine, session: Session): Action[] {
  const { delivery, destination = '' } = session;
  if (delivery?.state === 'waiting') {
    const run = () => attempt(resume(destination).finally(machine.refresh));
    return [{ label: 'Resume delivery', icon: 'download', run }];
  }
  const run = () => openDialog(<RedirectDialog machine={machine} session={session} />);
  return delivery?.state === 'no-folder'
    ? [{ label: 'Resume delivery…', icon: 'download', run }]
    : [];
}

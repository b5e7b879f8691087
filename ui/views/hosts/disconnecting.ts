import { isConnected } from '../../state/hosts';
import { tools } from '../../state/tools';
import { confirm } from '../kit/dialog';

/** Asks if that would end a shell or a terminal, in which there may be unsaved work. */
export async function mayDisconnect(name: string): Promise<boolean> {
  const endsJobs = tools.value.some(
    ({ host, kind }) => host === name && (kind === 'shells' || kind === 'terminals'),
  );
  const detail = 'This ends its shells and terminals, and whatever runs in them.';
  return (
    !endsJobs || !isConnected(name) || confirm(`Disconnect ${name}?`, detail, { yes: 'Disconnect' })
  );
}

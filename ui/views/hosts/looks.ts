import { LOCAL, type Subsystem } from '../../api/hosts';
import type { IconName } from '../kit/icon';

/** `one` names a single open view of it. */
export const SUBSYSTEM_LOOKS: Record<Subsystem, { title: string; one: string; icon: IconName }> = {
  tracing: { title: 'Tracing', one: 'Tracing', icon: 'record' },
  files: { title: 'Files', one: 'Files', icon: 'folder' },
  processes: { title: 'Processes', one: 'Processes', icon: 'pulse' },
  shells: { title: 'Shells', one: 'Shell', icon: 'code' },
  terminals: { title: 'Terminals', one: 'Terminal', icon: 'terminal' },
};

export const hostTitle = (host: string): string => (host === LOCAL ? 'This machine' : host);

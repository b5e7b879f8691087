/** Another machine, behind a real sshd on loopback. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ROOT } from './product';
import type { Visit } from './visit';

/** See tests/support/sshd.py. */
interface Sshd {
  readonly directory: string;
  readonly home: string;
  /** Only root can set one up. */
  readonly password: string | null;
  readonly environment: Record<string, string>;
  /** Cut the link once this many more bytes have gone to the host. */
  readonly cutAfter: (bytes: number) => Promise<void>;
}

export async function withSshd(
  visit: Visit,
  scenario: (sshd: Sshd) => Promise<void>,
): Promise<void> {
  const server = spawn('/usr/bin/python3', ['-m', 'support.sshd', join(visit.folder, 'sshd')], {
    cwd: join(ROOT, 'tests'),
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  try {
    const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
    const cutAfter = async (bytes: number) => {
      server.stdin.write(`${bytes}\n`);
      await lines.next();
    };
    const sshd = { ...(JSON.parse(String((await lines.next()).value)) as Sshd), cutAfter };
    Object.assign(visit.env, sshd.environment);
    await scenario(sshd);
  } finally {
    server.stdin.end();
    if (server.exitCode === null) await once(server, 'exit');
  }
}

export async function connect(visit: Visit, name: string): Promise<void> {
  await visit.button('Sessions').click();
  await visit.item('This machine').press('ArrowLeft');
  await visit.item(name).dblclick();
}

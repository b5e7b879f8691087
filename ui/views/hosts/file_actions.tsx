/** Downloading and uploading one of a host's files. */
import { isRefusal, readFile, writeFile } from '../../api/hosts';
import { baseName } from '../../model/format';
import { notify } from '../../state/notices';
import { confirm } from '../kit/dialog';

const DOWNLOAD_KEPT_MS = 60_000;

export async function downloadFile(host: string, path: string): Promise<void> {
  notify('info', `Downloading ${baseName(path)}…`);
  const href = URL.createObjectURL(await readFile(host, path));
  Object.assign(document.createElement('a'), { href, download: baseName(path) }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_KEPT_MS);
}

/** Asks before it replaces a file. */
export async function uploadFile(host: string, path: string, file: File): Promise<void> {
  try {
    notify('info', `Uploading ${file.name}…`);
    await writeFile(host, path, file);
  } catch (error) {
    if (!isRefusal(error, 'exists')) throw error;
    const detail = `${path} is there already. It stays as it is until the new file has arrived whole.`;
    if (await confirm(`Replace ${file.name}?`, detail, { yes: 'Replace' }))
      await writeFile(host, path, file, { replace: true });
  }
}

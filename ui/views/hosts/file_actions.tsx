/** Opening, downloading and uploading one of a host's files. */
import { useState } from 'preact/hooks';
import { Refusal, readFile, writeFile } from '../../api/hosts';
import { baseName, formatBytes } from '../../model/format';
import { notify } from '../../state/notices';
import { Dialog, openDialog } from '../kit/dialog';

const EDITED_LIMIT_BYTES = 2 ** 20;
const DOWNLOAD_KEPT_MS = 60_000;

function Editor({ host, path, text }: { host: string; path: string; text: string }) {
  const [draft, setDraft] = useState<string>();
  // A text area has only line feeds.
  const saved = () => (text.includes('\r\n') ? draft?.replaceAll('\n', '\r\n') : draft) ?? text;
  const run = () => writeFile(host, path, new Blob([saved()]), true);
  return (
    <Dialog title={path} wide submit={{ label: 'Save', disabled: draft === undefined, run }}>
      <textarea
        class="mono editor"
        aria-label="Text of the file"
        spellcheck={false}
        value={draft ?? text}
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
    </Dialog>
  );
}

export async function openFile(host: string, path: string): Promise<void> {
  const bytes = await (await readFile(host, path, EDITED_LIMIT_BYTES + 1)).arrayBuffer();
  const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  if (bytes.byteLength > EDITED_LIMIT_BYTES || text.includes('\0') || text.includes('\ufffd'))
    throw new Error(
      `${baseName(path)} is not UTF-8 text of up to ${formatBytes(EDITED_LIMIT_BYTES)}. Download it instead.`,
    );
  openDialog(<Editor host={host} path={path} text={text} />);
}

export async function downloadFile(host: string, path: string): Promise<void> {
  notify('info', `Downloading ${baseName(path)}…`);
  const href = URL.createObjectURL(await readFile(host, path));
  Object.assign(document.createElement('a'), { href, download: baseName(path) }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_KEPT_MS);
}

/** Asks before it replaces a file. */
export async function uploadFile(host: string, path: string, file: File, onDone: () => void) {
  const send = (replaces: boolean) => writeFile(host, path, file, replaces).then(onDone);
  try {
    notify('info', `Uploading ${file.name}…`);
    await send(false);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== 'exists') throw error;
    openDialog(
      <Dialog
        title={`Replace ${file.name}?`}
        submit={{ label: 'Replace', danger: true, run: () => send(true) }}
      >
        <p>{path} is there already.</p>
      </Dialog>,
    );
  }
}

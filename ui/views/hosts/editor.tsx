import { useState } from 'preact/hooks';
import { LOCAL, PART_BYTES, isRefusal, readPart, writeFile } from '../../api/hosts';
import { baseName, counted, formatBytes } from '../../model/format';
import { type TextFile, decodeText, encodeText } from '../../model/text_file';
import { connect } from '../../state/hosts';
import { Dialog, STAYS_OPEN, confirm, openDialog } from '../kit/dialog';

const ENDING_NAMES: Readonly<Record<string, string>> = { '\n': 'LF', '\r\n': 'CRLF', '\r': 'CR' };

/** What the text area cannot show, and a save keeps. */
function traitsOf({ endings, hasByteOrderMark, escapedBytes }: TextFile): string {
  const kinds = [...new Set(endings)].map((ending) => ENDING_NAMES[ending]);
  return [
    hasByteOrderMark ? 'UTF-8 with a byte order mark' : 'UTF-8',
    kinds.length > 1 ? `Mixed line endings (${kinds.join(', ')})` : kinds[0],
    escapedBytes && `${counted(escapedBytes, 'other byte')} kept (shown as □)`,
  ]
    .filter(Boolean)
    .join(' · ');
}

interface EditorProps {
  host: string;
  path: string;
  file: TextFile;
  /** Of the bytes that were read. */
  digest: string;
  onSaved: () => void;
}

function Editor({ host, path, file, digest, onSaved }: EditorProps) {
  const [draft, setDraft] = useState(file.text);
  const hasDraft = draft !== file.text;
  async function save() {
    const content = new Blob([encodeText(file, draft)]);
    // The draft is in a dialog, from which the tree's Connect is out of reach.
    if (host !== LOCAL) await connect(host);
    try {
      await writeFile(host, path, content, { replace: true, digest });
    } catch (error) {
      if (!isRefusal(error, 'changed')) throw error;
      const overwrites = await confirm(
        `${baseName(path)} has changed`,
        'Something else changed or removed it after you opened it. Saving your text would undo that.',
        { yes: 'Overwrite', no: 'Keep editing' },
      );
      if (!overwrites) return STAYS_OPEN;
      await writeFile(host, path, content, { replace: true });
    }
    return onSaved();
  }
  return (
    <Dialog
      title={path}
      wide
      hasDraft={hasDraft}
      footer={<small>{traitsOf(file)}</small>}
      submit={{ label: 'Save', disabled: !hasDraft, run: save }}
    >
      <textarea
        class="mono editor"
        aria-label="Text of the file"
        spellcheck={false}
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
    </Dialog>
  );
}

/** It takes what one read gives, so that it has the file as it was at one moment. */
export async function editFile(host: string, path: string, onSaved: () => void): Promise<void> {
  const { result, data } = await readPart(host, path, 0);
  if (data.includes(0) || result.more)
    throw new Error(
      `${baseName(path)} is not text of up to ${formatBytes(PART_BYTES)}. Download it instead.`,
    );
  const props = { host, path, file: decodeText(data), digest: result.digest, onSaved };
  openDialog(<Editor {...props} />);
}

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { decodeText, encodeText } from '../../ui/model/text_file';
import { randomFrom } from './support/samples';
import { connect, withSshd } from './support/sshd';
import { type Visit, becomes, inBrowser, shows } from './support/visit';

const bytesOf = (text: string) => Buffer.from(text, 'latin1');

const EDITS: readonly [why: string, before: string, text: string, after: string][] = [
  ['an edited line keeps its ending', 'a\r\nb\nc\rd', 'a\nB\nc\nd', 'a\r\nB\nc\rd'],
  ['so do lines between two edits', 'a\nb\r\nc\nd\r\n', 'x\ny\nb\nc\nD\n', 'x\ny\nb\r\nc\nD\r\n'],
  ['a new line follows the one above', 'a\nb\r\nc\n', 'a\nb\nnew\nc\n', 'a\nb\r\nnew\r\nc\n'],
  ['a deleted line takes its own', 'a\nb\r\nc\n', 'a\nc\n', 'a\nc\n'],
  ['a moved line takes its own along', 'a\r\nb\nc\n', 'b\nc\na\n', 'b\nc\na\r\n'],
  ['equal lines are told by their place', '}\n1\n}\r\n2\n}\n', '1\n}\n2\n}\n', '1\n}\r\n2\n}\n'],
  ['a last line gets an ending like the rest', 'a\r\nb', 'a\nb\n', 'a\r\nb\r\n'],
  ['two endings do not join into one', 'a\rb\n', 'a\n\n', 'a\r\r'],
  ['a byte order mark stays first', '\xef\xbb\xbfa', 'ba', '\xef\xbb\xbfba'],
  ['Latin-1 stays beside UTF-8', '\xe9 \xc3\xa9', '\uf7e9 é!', '\xe9 \xc3\xa9!'],
];

for (const [why, before, text, after] of EDITS)
  void test(why, () => {
    assert.equal(
      Buffer.from(encodeText(decodeText(bytesOf(before)), text)).toString('latin1'),
      after,
    );
  });

void test('any bytes come back as they were', () => {
  const pieces = [
    '\r',
    '\n',
    'a',
    '\xef\xbb\xbf',
    '\xef\xbf\xbd',
    '\xef\x9e\x80',
    '\xf0\x9f\x98\x80',
  ];
  const random = randomFrom(1);
  const piece = () =>
    pieces[Math.floor(random() * 10)] ?? String.fromCharCode(0x80 + Math.floor(random() * 0x80));
  for (let round = 0; round < 2000; round++) {
    const bytes = bytesOf(Array.from({ length: round % 20 }, piece).join(''));
    const file = decodeText(bytes);
    assert.deepEqual(Buffer.from(encodeText(file, file.text)), bytes);
  }
});

/** Shows a folder that holds only the file `notes`, and gives that file's path. */
async function browseNotes(visit: Visit, content: Buffer): Promise<string> {
  const place = join(visit.folder, 'place');
  mkdirSync(place);
  writeFileSync(join(place, 'notes'), content);
  await visit.item('Files').dblclick();
  await visit.field('Folder').fill(place);
  await visit.field('Folder').press('Enter');
  await visit.button('notes').waitFor();
  return join(place, 'notes');
}

inBrowser('files', {
  async 'a pack is offered among the traces, and opens'(visit) {
    visit.tracelight('record', '-o', 'day', '--', visit.shop, 'day', 'receipts');
    visit.tracelight('pack', '-o', 'sent.tar.zst', 'day');
    await visit.open();
    await visit.button('Open a trace').first().click();
    await visit.button('sent.tar.zst', visit.dialog).click();
    await visit.submit('Choose');
    await shows(visit.page.getByRole('list', { name: 'Open traces' }), /sent\.tar\.zst/);
    await visit.settled();
  },

  async 'what is typed replaces a path that came while its field had the focus'(visit) {
    const { page } = visit;
    const places = [
      ['Folder', () => visit.item('Files').dblclick()],
      ['Path', () => visit.button('Open a trace').first().click()],
    ] as const;
    await visit.open();
    await visit.button('Sessions').click();
    for (const [label, show] of places) {
      const field = visit.field(label);
      await page.route(/\/(files|agent)\b/, (route) => field.focus().then(() => route.continue()), {
        times: 1,
      });
      await show();
      await becomes(() => field.inputValue(), visit.folder);
      await page.keyboard.type('/typed');
      assert.equal(await field.inputValue(), '/typed');
    }
  },

  async 'the editor asks before it loses a draft or a change, and keeps other bytes'(visit) {
    const { page } = visit;
    const area = visit.field('Text of the file');
    await visit.open();
    await visit.button('Sessions').click();
    const path = await browseNotes(visit, bytesOf('\xef\xbb\xbfone\r\ncaf\xe9\nthree\r'));
    await visit.button('notes').click();
    await area.press('Control+Home');
    await page.keyboard.type('>');
    for (let round = 0; round < 3; round++) {
      await page.keyboard.press('Escape');
      await shows(visit.dialog, /Discard your changes/);
      await page.keyboard.press('Escape');
      await becomes(() => page.getByRole('dialog').count(), 1);
    }
    await visit.button('Cancel').click();
    await visit.submit('Keep editing');
    const leaving = () => dispatchEvent(new Event('beforeunload', { cancelable: true }));
    assert.equal(await page.evaluate(leaving), false);
    await visit.submit('Save');
    assert.equal(readFileSync(path, 'latin1'), '\xef\xbb\xbf>one\r\ncaf\xe9\nthree\r');
    assert.equal(await page.evaluate(leaving), true);

    await visit.button('notes').click();
    await area.fill('mine');
    writeFileSync(path, 'theirs');
    await visit.button('Save').click();
    await shows(visit.dialog, /notes has changed/);
    await visit.submit('Keep editing');
    assert.deepEqual([readFileSync(path, 'utf8'), await area.inputValue()], ['theirs', 'mine']);
    await visit.button('Save').click();
    await visit.button('Overwrite').click();
    await becomes(() => page.getByRole('dialog').count(), 0);
    assert.equal(readFileSync(path, 'utf8'), '\ufeffmine');
  },

  async 'a download is not a mix of two files'(visit) {
    await visit.open();
    await visit.button('Sessions').click();
    const path = await browseNotes(visit, Buffer.alloc(1_100_000, 'old'));
    await visit.page.route('**/agent?*', async (route) => {
      if ((route.request().postDataJSON() as { offset: number }).offset)
        writeFileSync(path, Buffer.alloc(1_100_000, 'new'));
      await route.continue();
    });
    await visit.button('Download').click();
    await shows(visit.page.getByRole('alert'), /changed while it was being read/);
  },

  'a cut during an upload or a save leaves the old file': (visit) =>
    withSshd(visit, async ({ cutAfter }) => {
      visit.tracelight('host', 'add', 'board');
      await visit.open();
      await connect(visit, 'board');
      const path = await browseNotes(visit, bytesOf('old'));
      const isAsItWas = () =>
        assert.deepEqual(
          [readFileSync(path, 'utf8'), readdirSync(join(path, '..'))],
          ['old', ['notes']],
        );
      const buffer = Buffer.alloc(1_500_000, 'new');
      await visit.pane
        .locator('[type=file]')
        .setInputFiles({ name: 'notes', mimeType: 'x/y', buffer });
      await visit.button('Replace').waitFor();
      await cutAfter(1_300_000);
      await visit.button('Replace').click();
      await shows(visit.page.getByRole('alert'), /connection was lost/);
      isAsItWas();

      await shows(visit.item('board'), /cut/);
      await visit.item('board').dblclick();
      await shows(visit.item('board'), /connected/);
      await visit.button('notes').click();
      const draft = 'draft '.repeat(20_000);
      await visit.field('Text of the file').fill(draft);
      await cutAfter(60_000);
      await visit.button('Save').click();
      await shows(visit.dialog, /connection was lost/);
      isAsItWas();
      await visit.submit('Save');
      assert.equal(readFileSync(path, 'utf8'), draft);
    }),
});

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TRACELIGHT, end, firstLineOf } from './support/product';
import { connect, withSshd } from './support/sshd';
import { MARKUP, type Visit, becomes, inBrowser, shows } from './support/visit';

async function answer(visit: Visit, question: RegExp, password: string): Promise<void> {
  await shows(visit.dialog, question);
  await becomes(() => visit.field('Password').inputValue(), '');
  await visit.field('Password').fill(password);
  await visit.field('Password').press('Enter');
}

inBrowser('remote', {
  'a streamed session, from connecting to deleting': (visit) =>
    withSshd(visit, async ({ home }) => {
      const shop = spawn(visit.shop, ['open', 'hello'], { env: { TRACELIGHT_HOME: home } });
      try {
        await firstLineOf(shop);
        await visit.open();
        await visit.button('Sessions').click();
        await visit.button('New host…').click();
        await visit.field('Address').fill('board');
        await visit.field('Description').fill(MARKUP);
        await visit.dialog.getByLabel('Shells').uncheck();
        await visit.submit('Add');
        await visit.item('This machine').press('ArrowLeft');
        await visit.item('board').dblclick();
        await shows(visit.item('board'), /<img.*\s*connected/);
        assert.equal(await visit.item('Shells').count(), 0);

        await visit.choose(visit.item('shop'), 'New session…');
        await visit.field('Name').fill('night');
        await visit.field('Project').fill('field');
        await visit.submit('Create');
        await visit.choose(visit.item('shop'), 'Choose events…');
        await visit.field('shop:tock').check();
        await visit.submit('Apply');
        await visit.choose(visit.item('night'), 'Start');
        await shows(visit.item('night'), /started/);
        await visit.button('View on the timeline').click();
        await visit.item(/^<b>till<\/b> \d+ events$/).waitFor();
        await shows(visit.page.locator('.status'), /Live/);
        await visit.button('Pause').click();
        await shows(visit.item('night'), /paused/);
        await visit.button('Finish').click();
        await shows(visit.item('night'), /finished/);
        await visit.settled();
      } finally {
        await end(shop);
      }

      await visit.choose(visit.item('night'), 'Import to a project…');
      await visit.field('Project').fill('kept');
      await visit.field('Name in the project').fill('copy');
      await visit.submit('Import');
      await visit.choose(visit.item('night'), 'Delete…');
      await visit.submit('Delete');
      await becomes(() => visit.item('night').count(), 0);

      await visit.button('Projects').click();
      await visit.choose(visit.item('copy'), 'Rename…');
      await visit.field('Name').fill('best');
      await visit.submit('Rename');
      await visit.choose(visit.item('field'), 'Delete…');
      await visit.submit('Delete');
      await becomes(() => visit.item('night').count(), 0);
      const text = visit.tracelight(
        'print',
        visit.tracelight('project', 'path', 'kept/best').trim(),
      );
      assert.ok(text.includes('shop:tock') && !text.includes('shop:tick'));
    }),

  'a stream follows its renamed project, and what was not delivered is resumed': (visit) =>
    withSshd(visit, async ({ home }) => {
      const onHost = (program: string, ...words: string[]) =>
        execFileSync(program, words, { cwd: visit.folder, env: { TRACELIGHT_HOME: home } });
      const eventsIn = (path: string) =>
        (JSON.parse(visit.tracelight('info', '--json', path)) as { events: number }).events;
      const alert = visit.page.getByRole('alert');
      visit.tracelight('host', 'add', 'board');
      await visit.open();
      await connect(visit, 'board');
      await shows(visit.item('board'), /connected/);
      for (const name of ['night', 'day']) {
        await visit.choose(visit.item('board'), 'New session…');
        await visit.field('Name').fill(name);
        await visit.field('Project').fill(`${name}s`);
        await visit.submit('Create');
        onHost(TRACELIGHT, 'session', 'enable-event', '-s', name, '-u', 'shop:*');
        onHost(TRACELIGHT, 'session', 'start', name);
      }
      await visit.choose(visit.item('board'), 'Disconnect');
      await visit.button('Projects').click();
      await shows(visit.page.getByRole('tree'), /partial[^]*partial/);
      onHost(visit.shop, 'day', 'receipts');

      await visit.choose(visit.item('nights'), 'Delete…');
      await visit.button('Delete').click();
      await shows(visit.dialog, /has yet to come from board/);
      await visit.submit('Cancel');
      await visit.choose(visit.item('nights'), 'Rename…');
      await visit.field('Name').fill('evenings');
      await visit.submit('Rename');
      await visit.choose(visit.item('day'), 'Abandon the rest…');
      await visit.submit('Abandon');
      await visit.choose(visit.item('days'), 'Delete…');
      await visit.submit('Delete');
      await visit.choose(visit.item('night'), 'Resume delivery');
      await shows(visit.item('night'), /live/);

      await visit.button('Sessions').click();
      await visit.choose(visit.item('night'), 'Finish');
      await shows(visit.item('night'), /finished/);
      const recorded = /Events\s+([\d,]+)/.exec(await visit.field('Properties').innerText());
      const events = Number(recorded?.[1]?.replaceAll(',', ''));
      assert.ok(events > 0);
      assert.equal(eventsIn(visit.tracelight('project', 'path', 'evenings').trim()), events);

      await visit.choose(visit.item('day'), 'Finish');
      await shows(alert, /day is not delivered.*waits on board/);
      await visit.item('day').click();
      await shows(visit.item('day'), /not delivered/);
      await shows(visit.field('Properties'), /Not delivered\s+Up to [\d.]+ KiB is waiting/);
      await visit.choose(visit.item('day'), 'Resume delivery…');
      await visit.field('Deliver to').fill(join(visit.folder, 'rest'));
      await visit.submit('Resume');
      await shows(visit.item('day'), /finished/);
      assert.equal(eventsIn('rest'), events);
    }),

  'the host key and the password are asked for in dialogs': (visit, context) =>
    withSshd(visit, async ({ password }) => {
      if (password === null) return context.skip('needs root');
      visit.tracelight('host', 'add', 'stranger');
      await visit.open();
      await connect(visit, 'stranger');
      await shows(visit.dialog, /fingerprint is SHA256/);
      await visit.button('Cancel').click();
      await shows(visit.page.getByRole('alert'), /called off/);

      await visit.item('stranger').dblclick();
      await visit.button('Trust and connect').click();
      await answer(visit, /password:/, 'wrong');
      await answer(visit, /password:/, password);
      await shows(visit.item('stranger'), /connected/);
      for (const file of readdirSync(join(visit.folder, 'sshd/client/hosts')))
        assert.ok(!readFileSync(join(visit.folder, 'sshd/client/hosts', file)).includes(password));
    }),

  'files, processes, shells, terminals and an experiment': (visit) =>
    withSshd(visit, async ({ directory }) => {
      const place = join(visit.folder, 'place');
      visit.tracelight('host', 'add', 'board');
      await visit.open();
      await connect(visit, 'board');

      await visit.item('Shells').dblclick();
      await visit.field('Command').fill(`mkdir ${place}; echo $TRACELIGHT_HOME >&2; exit 3`);
      await visit.field('Command').press('Enter');
      await shows(visit.pane, new RegExp(`${directory}/state\n\\[ended with status 3`));

      await visit.item('Files').dblclick();
      await visit.field('Folder').fill(place);
      await visit.field('Folder').press('Enter');
      await shows(visit.pane, /folder is empty/);
      await visit.button('New file…').click();
      await visit.field('Name').fill('notes');
      await visit.submit('Create');
      await visit.button('notes').click();
      await visit.field('Text of the file').fill('é\n');
      await visit.submit('Save');
      assert.equal(readFileSync(join(place, 'notes'), 'utf8'), 'é\n');
      const buffer = Buffer.alloc(1_200_000, '\0\u00ff bytes');
      await visit.pane
        .locator('[type=file]')
        .setInputFiles({ name: 'notes', mimeType: 'x/y', buffer });
      await visit.button('Replace').click();
      await shows(visit.pane, /1\.1\d* MiB/);
      const download = visit.page.waitForEvent('download');
      await visit.button('Download').click();
      assert.ok(readFileSync(await (await download).path()).equals(buffer));

      await visit.item('Terminals').dblclick();
      await shows(visit.pane.locator('.xterm-rows'), /[$#]/);
      writeFileSync(join(place, 'nap'), 'echo "pid $$ on $(tty)"; exec sleep 4321');
      await visit.page.keyboard.type(`printf '\\033[38;2;9;99;9mwide\\n'; sh ${place}/nap\n`);
      await shows(visit.pane, /pid \d+ on \/dev\/pts/);
      const ink = await visit.pane
        .getByText('wide', { exact: true })
        .last()
        .evaluate((span) => getComputedStyle(span).color);
      assert.equal(ink, 'rgb(9, 99, 9)');
      const pid = /pid (\d+)/.exec(await visit.pane.innerText())?.[1] ?? '';

      await visit.choose(visit.item('board'), 'Disconnect');
      await shows(visit.dialog, /shells and terminals/);
      await visit.submit('Cancel');

      await visit.item('Processes').dblclick();
      await visit.field('Find a process').fill(`${pid} sleep`);
      await visit.button('Attach instruments').click();
      await shows(visit.button('Choose a target'), new RegExp(`Process ${pid} on board`));
      await visit.button('Send a signal…').click();
      await visit.submit('Send');
      await becomes(() => existsSync(`/proc/${pid}`), false);

      await visit.button('Choose a target').click();
      await visit.page.getByRole('radio', { name: 'Executable' }).check();
      await visit.field('Program').fill(visit.shop);
      await visit.field('Arguments').fill('day receipts');
      await visit.dialog.getByLabel('Working directory', { exact: true }).fill(place);
      await visit.submit('OK');
      await visit.button('Run').click();
      await shows(visit.pane, /recorded [\d,]+ events.*from board/);
      await visit.settled();
      assert.ok((await visit.trace()).events > 0 && existsSync(join(place, 'receipts')));
    }),
});

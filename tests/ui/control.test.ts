import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from '../../ui/api/control';
import { type Visit, becomes, eventually, inBrowser, shows } from './support/visit';

/** As the command line has it. */
const described = (visit: Visit) =>
  JSON.parse(visit.tracelight('session', 'list', '--json', 'night')) as Session;

async function createSession(visit: Visit, fill: () => Promise<void>): Promise<void> {
  await visit.open();
  await visit.button('Sessions').click();
  await visit.button('New session…').click();
  await visit.field('Name').fill('night');
  await visit.field('Trace path').fill(join(visit.folder, 'night'));
  await fill();
  await visit.submit('Create');
}

inBrowser('control', {
  async 'a session records the ticked events, from its start to its deletion'(visit) {
    const pid = await visit.startShop();
    await createSession(visit, () => visit.field('Consumers').fill('2'));
    await shows(visit.field('Properties'), /State\s+created[^]*Consumers\s+2/);
    await shows(visit.item('shop'), new RegExp(`${pid ?? ''}`));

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
    assert.equal(described(visit).state, 'paused');
    await visit.button('Finish').click();
    await shows(visit.item('night'), /finished/);
    const text = visit.tracelight('print', 'night');
    assert.ok(text.includes('shop:tock') && !text.includes('shop:tick'));

    await visit.choose(visit.item('night'), 'Delete…');
    await visit.submit('Cancel');
    assert.ok(existsSync(join(visit.folder, 'night')));
    await visit.button('Delete…').click();
    await visit.submit('Delete');
    await becomes(() => visit.item('night').count(), 0);
    assert.ok(!existsSync(join(visit.folder, 'night')));
  },

  async 'channels are edited singly or all at once, until the first start'(visit) {
    await createSession(visit, () =>
      visit.field('Append to a trace that is already there').check(),
    );
    await visit.choose(visit.item('night'), 'Channels…');
    await visit.button('New channel…').click();
    await visit.field('Name').fill('spare');
    await visit.submit('Add');
    await visit.field('Sub-buffers of all channels').fill('8');
    await visit.field('Timer in ms of all channels').fill('20');
    await visit.field('Overwrite of channel0').check();
    await visit.field('Enabled of spare').uncheck();
    await visit.field('Sub-buffer size of spare').fill('big');
    await visit.button('Apply').click();
    await shows(visit.dialog.getByRole('alert'), /spare: “big” is not a size/);
    await visit.field('Sub-buffer size of spare').fill('16k');
    await visit.submit('Apply');
    const { append, channels } = described(visit);
    assert.ok(append);
    assert.deepEqual(
      channels.map((c) => [
        c.name,
        c.enabled,
        c.overwrite,
        c.subbuf_count,
        c.subbuf_size,
        c.flush_interval_ns,
      ]),
      [
        ['channel0', true, true, 8, 2 ** 19, 2e7],
        ['spare', false, false, 8, 2 ** 14, 2e7],
      ],
    );

    await visit.button('Start').click();
    await shows(visit.item('night'), /started/);
    await visit.choose(visit.item('night'), 'Settings…');
    assert.ok(await visit.field('Consumers').isDisabled());
  },

  async "a flight recorder's snapshot opens, without an event unticked under a wildcard"(visit) {
    await visit.startShop();
    await createSession(visit, () =>
      visit.page.getByRole('radio', { name: 'Flight recorder' }).check(),
    );
    await visit.button('Choose events…').click();
    await visit.field('Also record by pattern').fill('shop:*');
    await visit.submit('Apply');
    await visit.button('Choose events…').click();
    assert.ok(await visit.field('shop:tick').isChecked());
    await visit.field('shop:tock').uncheck();
    await visit.submit('Apply');
    await visit.button('Start').click();
    await eventually(async () => {
      await visit.button('Take a snapshot').click();
      await visit.settled();
      assert.ok((await visit.timesOf('shop:tick')).length);
    });
    assert.deepEqual(await visit.timesOf('shop:tock'), []);

    visit.tracelight('session', 'create', 'brief', '--snapshot');
    visit.tracelight('session', 'enable-event', '-u', 'shop:*');
    visit.tracelight('session', 'start');
    await shows(visit.item('brief'), /started/);
    await visit.choose(visit.item('brief'), 'Finish');
    await shows(visit.dialog, /in its memory are lost/);
    await visit.submit('Finish');
    await shows(visit.item('brief'), /finished/);
  },
});

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { MARKUP, type Visit, inBrowser, shows } from './support/visit';

const markedLine = (visit: Visit) => visit.pane.locator('[data-line][aria-current=true]');

const REFUSING = `<dtracelet name="&lt;b>Mine">
  <description><![CDATA[${MARKUP}]]></description>
  <validation>echo "needs a widget"; exit 1</validation>
  <script><![CDATA[BEGIN { printf("1 %d <hr>\\n", 7); }]]></script>
  <data><profpckt kind="1" name="seven"><field name="n" type="INT32"/></profpckt></data>
</dtracelet>`;

inBrowser('instruments', {
  async "a plot tells its values, and a flame graph leads to a function's source"(visit) {
    const { page } = visit;
    await visit.openShopDay('-i', 'clock-profiler', '-i', 'heap', '-e', 'shop:*');
    await visit.field('Filter lanes').fill('heap');
    await visit.item('Clock Profiler').waitFor({ state: 'detached' });
    const [closedNs] = await visit.timesOf('*closed*');
    await page.mouse.move(...(await visit.pointIn(page.locator('.lane-name').first(), closedNs)));
    await shows(page.getByRole('tooltip'), /Memory in use\s+6,[23]\d\d,\d{3}/); // 1, 2 and 3 MiB

    await visit.showTab('Flame graph');
    const box = visit.pane.getByRole('button', { name: /^add_up: / }).first();
    assert.ok(Number(/([\d.]+)%/.exec((await box.getAttribute('aria-label')) ?? '')?.[1]) > 50);
    await box.dblclick();
    await shows(markedLine(visit), /add_up|for \(|^\s*;/);
    await shows(visit.pane, /tests\/programs\/shop\.c:\d+/);
  },

  async 'the palette finds a new dtracelet, shows its script, and says why it is unavailable'(
    visit,
  ) {
    const { page } = visit;
    await visit.open();
    await page.keyboard.press('Alt+l');
    await visit.field('Heap Monitor').waitFor();
    mkdirSync(join(visit.folder, 'home/instruments'), { recursive: true });
    writeFileSync(join(visit.folder, 'home/instruments/mine.xml'), REFUSING);
    await visit.button('Refresh the palette').click();
    const card = visit.field('<b>Mine');
    await shows(card, /^<b>Mine\s+Unavailable: .*needs a widget/);
    await card.dblclick();
    await shows(page.getByRole('alert'), /needs a widget/);
    assert.equal(await visit.field('Chosen instruments').getByRole('listitem').count(), 0);
    await visit.choose(card, 'D script');
    await shows(visit.dialog, /BEGIN { printf\("1 %d <hr>\\n", 7\); }/);
  },
});

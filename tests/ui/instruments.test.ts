import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { SLICE_HEIGHT_PX } from '../../ui/model/tracks';
import { LIGHT } from '../../ui/render/theme';
import { ROOT } from './support/product';
import { MARKUP, type Visit, becomes, eventually, inBrowser, shows } from './support/visit';

const markedLine = (visit: Visit) => visit.pane.locator('[data-line][aria-current=true]');

const shopLine = (text: string) =>
  readFileSync('tests/programs/shop.c', 'utf8')
    .split('\n')
    .findIndex((line) => line.includes(text)) + 1;

const showsLineOf = (visit: Visit, text: string) =>
  becomes(() => markedLine(visit).getAttribute('data-line'), String(shopLine(text)));

function canRunScripts(visit: Visit, context: TestContext): boolean {
  const can = /^read-write +built in +yes/m.test(visit.tracelight('instruments'));
  assert.ok(can || !process.env.CI || process.getuid?.() !== 0, 'root cannot run D');
  if (!can) context.skip('needs root, or CAP_BPF and CAP_PERFMON');
  return can;
}

const REFUSING = `<dtracelet name="&lt;b>Mine">
  <description><![CDATA[${MARKUP}]]></description>
  <validation>echo "needs a widget"; exit 1</validation>
  <script><![CDATA[BEGIN { printf("1 %d <hr>\\n", 7); }]]></script>
  <data><profpckt kind="1" name="seven"><field name="n" type="INT32"/></profpckt></data>
</dtracelet>`;

inBrowser('instruments', {
  async 'a clicked write shows its file, its size and its source line'(visit, context) {
    if (!canRunScripts(visit, context)) return;
    const { page } = visit;
    await visit.openShopDay('-i', 'read-write');
    const [writeNs] = await visit.timesOf('read_write:io', 'bytes == 1002');
    await page.mouse.click(...(await visit.pointIn(visit.item(/till<\/b> \d+$/), writeNs)));
    await becomes(
      async () =>
        (await visit.rowsOf('Fields')).slice(0, -1).filter(([name]) => name !== 'Descriptor'),
      [
        ['Operation', 'Write'],
        ['File', join(visit.folder, 'receipts')],
        ['Bytes', '1002'],
        ['Error number', '0'],
      ],
    );
    await visit.field('Stack').getByText('print_receipt').dblclick();
    await showsLineOf(visit, 'the receipt */');
    await visit.showTab('Reports');
    await shows(visit.pane, /receipts\s[^\n]*\s3\s+2\.94 KiB/);
  },

  async 'a D script drives all four displays'(visit, context) {
    if (!canRunScripts(visit, context)) return;
    const { page } = visit;
    await visit.openShopDay('-i', join(ROOT, 'tests/ui/support/till.xml'));
    const [, secondNs = 0, thirdNs = 0] = await visit.timesOf('till:receipt');
    // The first began before the trace's first event.
    const [, wokenNs = 0] = await visit.timesOf('till:pause');
    const pointAt = async (lane: string | RegExp, timeNs: number, belowTopPx?: number) => {
      const point = await visit.pointIn(visit.item(lane), timeNs, belowTopPx);
      await page.mouse.move(...point);
      return point;
    };
    const tooltip = page.getByRole('tooltip');

    await pointAt('Bars', secondNs);
    await shows(tooltip, /^Even\s+NBYTES 1,002/);
    await pointAt('Durations', wokenNs - 1e7);
    await shows(tooltip, /^nap\s+[\d.]+ m?s/);

    // 2,003 bytes are used by then. Of 44 pixels, that is 9 on one scale and 22 on the other.
    const [betweenNs, { red, green }] = [(secondNs + thirdNs) / 2, LIGHT.named];
    assert.equal(await visit.colorAt(await pointAt('Overlay', betweenNs, 46 - 9)), red);
    await shows(tooltip, /Used\s+2,003\s+Spare\s+1,000/);
    assert.equal(await visit.colorAt(await pointAt('Stacked', betweenNs, 47 - 22)), red);
    assert.equal(await visit.colorAt(await pointAt('Stacked', betweenNs, 46 - 22)), green);
    await shows(tooltip, /Used\s+2,003\s+Spare\s+1,000/);

    const stacks = /till<\/b> \d+$/;
    await visit.item(stacks).click();
    const { height = 0 } = (await visit.item(stacks).boundingBox()) ?? {};
    let belowTopPx = height + 8;
    const point = await eventually(async () => {
      const at = await pointAt(stacks, secondNs, (belowTopPx -= SLICE_HEIGHT_PX));
      assert.match(await tooltip.innerText(), /^take_order\s+↑ day/);
      return at;
    });
    await page.mouse.dblclick(...point);
    await showsLineOf(visit, 'print_receipt(file, 1000');
  },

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

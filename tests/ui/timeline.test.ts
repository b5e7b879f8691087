import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Palette } from '../../ui/render/palette';
import { DARK, LIGHT } from '../../ui/render/theme';
import { end } from './support/product';
import { MARKUP, type Visit, becomes, eventually, inBrowser, shows } from './support/visit';

const PAY = new Palette(LIGHT).colorOf('shop:pay');

function viewOf(visit: Visit) {
  const [from = NaN, to = NaN] = visit.inAddress('view')?.split('-').map(Number) ?? [];
  return { from, to, length: to - from };
}

/** The view once `act` has changed it. */
async function viewAfter(visit: Visit, act: () => Promise<void>) {
  const before = visit.inAddress('view');
  await act();
  await eventually(() => assert.notEqual(visit.inAddress('view'), before));
  return viewOf(visit);
}

/** In the second order's payment, below its caption. */
async function pointInPayment(visit: Visit) {
  const [begin, finish] = [
    await visit.timesOf('shop:pay_begin'),
    await visit.timesOf('shop:pay_end'),
  ];
  return visit.pointIn(visit.item(/spans$/), ((begin[1] ?? 0) + (finish[1] ?? 0)) / 2, 36);
}

const laneNames = (visit: Visit) => visit.page.locator('.lane-name small').allInnerTexts();

inBrowser('timeline', {
  async 'drag, wheel and keys move the view, and the address brings it back'(visit) {
    const { page } = visit;
    await visit.openShopDay('-e', '*');
    const [first = 0, second = 0] = await visit.timesOf('shop:sold');
    const lane = visit.item(/events$/);
    const [from, to] = [await visit.pointIn(lane, first), await visit.pointIn(lane, second)];
    const dragged = await viewAfter(visit, () => visit.drag(from, to));
    const pixelNs = (second - first) / (to[0] - from[0]);
    assert.ok(
      Math.abs(dragged.from - first) < 2 * pixelNs && Math.abs(dragged.to - second) < 2 * pixelNs,
    );

    const wheeled = await viewAfter(visit, () => page.mouse.wheel(0, -300));
    assert.ok(Math.abs(wheeled.length - dragged.length / 2) < 4);
    const closer = await viewAfter(visit, () => page.keyboard.press('w'));
    const later = await viewAfter(visit, () => page.keyboard.press('d'));
    assert.ok(closer.length < wheeled.length && later.from > closer.from);
    assert.ok(Math.abs(later.length - closer.length) < 4);

    const ruler = await page.locator('.axis').innerText();
    await page.reload();
    await becomes(() => page.locator('.axis').innerText(), ruler);
    await page.keyboard.press('Alt+f');
    await becomes(() => visit.inAddress('view'), null);
  },

  async 'a click or the arrow keys show an event, and markup in a trace stays text'(visit) {
    const { page } = visit;
    await visit.openShopDay('-e', '*');
    const lane = visit.item(/^<b>till<\/b> \d+ events$/);
    await page.mouse.click(...(await visit.pointIn(lane, (await visit.timesOf('shop:sold'))[1])));
    await becomes(
      () => visit.rowsOf('Fields'),
      [
        ['order', '2'],
        ['item', MARKUP],
      ],
    );
    await shows(visit.pane, /Thread\s+<b>till<\/b>/);
    await shows(page.getByRole('region', { name: 'At that moment' }), /shop:order[^]*shop:pay_end/);
    await shows(page.getByRole('tooltip'), /shop:sold/);

    await page.keyboard.press('ArrowRight');
    await becomes(
      () => visit.rowsOf('Fields'),
      [
        ['order', '3'],
        ['item', 'tea'],
      ],
    );
    await page.keyboard.press('ArrowRight');
    await shows(visit.pane.getByRole('heading').first(), /^shop:<i>closed<\/i>$/);
    assert.equal(await page.locator('img[src=x], b:text("till"), i:text("closed")').count(), 0);

    await page.mouse.move(
      ...(await visit.pointIn(visit.item(/counter$/), (await visit.timesOf('shop:sold'))[1])),
    );
    await shows(page.getByRole('tooltip'), /shop:basket\s+20/);
  },

  async 'search finds events, and lanes can be filtered, moved and folded'(visit) {
    const { page } = visit;
    await visit.openShopDay('-e', '*');
    await page.keyboard.press('/');
    await page.keyboard.type('TEA');
    for (const order of ['1', '3', '1']) {
      await page.keyboard.press('Enter');
      await becomes(async () => (await visit.rowsOf('Fields'))[0], ['order', order]);
    }
    await visit.field('Search events').fill('coffee');
    await page.keyboard.press('Enter');
    await page.getByText('No match').waitFor();

    assert.deepEqual(await laneNames(visit), ['30', 'spans', 'events']);
    await visit.item(/events$/).dragTo(visit.item(/counter$/));
    await becomes(() => laneNames(visit), ['events', '30', 'spans']);
    await visit.field('Lanes').press('Alt+ArrowDown');
    await becomes(() => laneNames(visit), ['30', 'events', 'spans']);
    await visit.field('Filter lanes').fill('till spans');
    await becomes(() => laneNames(visit), ['spans']);
    await page.locator('.heading').click();
    await becomes(() => laneNames(visit), []);
    await visit.field('Filter lanes').fill('nothing');
    await shows(page.locator('.timeline'), /No lane matches/);
  },

  async 'a heading stays over its lanes, and the lower pane does not cover a click'(visit) {
    const { page } = visit;
    await page.setViewportSize({ width: 1280, height: 380 });
    await visit.openShopDay('-e', '*');
    const lane = visit.item(/events$/);
    await page.mouse.click(...(await visit.pointIn(lane, (await visit.timesOf('shop:sold'))[0])));
    await shows(visit.pane, /shop:sold/);
    await eventually(async () => {
      const [lanes, heading, clicked] = await Promise.all(
        [visit.field('Lanes'), page.locator('.heading'), lane].map((part) => part.boundingBox()),
      );
      assert.ok(lanes && heading && clicked && visit.inAddress('scroll'));
      assert.equal(heading.y, lanes.y);
      assert.equal(clicked.y + clicked.height, lanes.y + lanes.height);
    });
  },

  async 'masks and the theme change what is drawn'(visit) {
    const { page } = visit;
    await visit.openShopDay('-e', '*');
    const point = await pointInPayment(visit);
    await becomes(() => visit.colorAt(point), PAY);
    await page.keyboard.press('Alt+c');
    await visit.button('shop:pay').click();
    await visit.field('Colour of shop:pay').fill('#102030');
    await becomes(() => visit.colorAt(point), '#102030');
    await becomes(() => visit.inAddress('mask'), '102030.shop:pay');
    await visit.field('Hide').check();
    await eventually(async () =>
      assert.ok([LIGHT.surface, LIGHT.grid].includes(await visit.colorAt(point))),
    );
    await visit.button('Remove the mask').click();
    await page.keyboard.press('Escape');
    await visit.button('Dark theme').click();
    await becomes(() => visit.colorAt(point), new Palette(DARK).colorOf('shop:pay'));
  },

  async 'a range has its flame graph, its report and its events'(visit) {
    const { page } = visit;
    await visit.openShopDay('-e', '*');
    const [begins, ends] = [
      await visit.timesOf('shop:order_begin'),
      await visit.timesOf('shop:order_end'),
    ];
    const ruler = page.locator('.ruler');
    const between = (order: number) =>
      visit.pointIn(ruler, ((ends[order] ?? 0) + (begins[order + 1] ?? 0)) / 2);
    await visit.drag(await between(0), await between(1));
    await becomes(
      () => visit.field('Flame graph').last().getByRole('button').allInnerTexts(),
      ['all', 'shop:order', 'shop:pay'],
    );

    await visit.showTab('Reports');
    const counts = async () =>
      (await visit.rowsOf('Spans')).map((cells) => cells.slice(1, 3).join(' '));
    await becomes(counts, ['shop:order 1', 'shop:pay 1']);
    await visit.showTab('Events');
    await becomes(
      async () => (await visit.rowsOf('Events')).map(([, name]) => name?.replace('shop:', '')),
      ['order_begin', 'basket', 'pay_begin', 'pay_end', 'sold', 'order_end'],
    );

    await visit.button('Clear the range').click();
    await visit.field('Event name').fill('*:tick');
    await visit.field('Filter expression').fill('n >= 2500');
    const fields = async () => (await visit.rowsOf('Events')).map((cells) => cells[4]);
    await becomes(async () => (await fields())[0], 'n 2500');
    await eventually(async () => {
      await page.locator('.long-table').evaluate((table) => table.scrollTo(0, table.scrollHeight));
      assert.equal((await fields()).at(-1), 'n 2999');
    });
    assert.ok((await fields()).length < 50);
    await shows(visit.pane, /^500 events/);
    await visit.field('Filter expression').fill('n >');
    await shows(visit.pane.getByRole('alert'), /n >/);
  },

  async 'loss is drawn and said; so are a bad trace and a server that has gone'(visit) {
    const { page } = visit;
    visit.tracelight('record', '-o', 'lossy', '-e', '*', '--subbuf-size=4k', visit.shop, 'flood');
    mkdirSync(join(visit.folder, 'broken'));
    writeFileSync(join(visit.folder, 'broken/metadata'), '/* CTF 1.8 */ trace {');
    const server = await visit.open('lossy');
    await visit.button('1 lost').click();
    await shows(visit.dialog, /1 event could not be recorded/);
    await page.keyboard.press('Escape');
    await page.locator('.heading.loss').waitFor();

    await page.keyboard.press('Alt+o');
    await visit.button('broken').dblclick();
    await shows(page.getByRole('alert'), /metadata/);
    await end(server);
    await shows(page.getByRole('alert').first(), /not answering/);
  },
});

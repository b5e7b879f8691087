import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { it } from 'node:test';
import type { Route } from 'playwright-core';
import type { DiffRow } from '../../ui/api/compare';
import { pairFlames } from '../../ui/model/compare';
import { ROOT } from './support/product';
import { MARKUP, type Visit, becomes, eventually, inBrowser, shows } from './support/visit';

void it('pairs flame graphs by name, in time, and colours only real changes', () => {
  const node = (parent: number, name: string, total: number, self = total) => ({
    parent,
    name,
    total,
    self,
  });
  const row = (name: string, base: number, now: number, verdict: DiffRow['verdict']) =>
    ({ name, base, new: now, verdict, noise: 0, unit: 'ns' }) as const;
  // The new side was sampled twice as often.
  const base = [node(-1, 'all', 6, 0), node(0, 'gone', 3), node(0, 'z+0x1', 2), node(0, 'hot', 1)];
  const now = [node(-1, 'all', 14, 0), node(0, 'hot', 8), node(0, 'z+0x2', 4), node(0, 'z+0x3', 2)];
  const rows = [
    row('hot', 10, 40, 'rose'),
    row('z (no symbol)', 20, 30, 'unchanged'),
    row('gone', 30, 0, 'fell'),
  ];
  assert.deepEqual(
    pairFlames({ base, new: now }, rows).map(({ name, total, totalNs, heat }) => [
      name,
      total,
      totalNs.base,
      totalNs.new,
      heat,
    ]),
    [
      ['all', 100, 60, 70, 0],
      ['hot', 40, 10, 40, 0.75],
      ['z (no symbol)', 30, 20, 30, 0],
      ['gone', 30, 30, 0, -1],
    ],
  );
});

/** Seeded, so that the verdicts do not depend on the machine. */
function generate(visit: Visit, name: string, seed: number, work: Record<string, number>): string {
  const path = join(visit.folder, name);
  execFileSync(
    '/usr/bin/python3',
    ['-Bm', 'support.generators.service', path, `${seed}`, JSON.stringify(work)],
    { cwd: join(ROOT, 'tests') },
  );
  return path;
}

async function verdicts(visit: Visit) {
  return (await visit.rowsOf('Changes')).map((cells) => `${cells[0] ?? ''}: ${cells[6] ?? ''}`);
}

inBrowser('compare', {
  async 'two traces, as a table and as a flame graph'(visit) {
    const { page } = visit;
    await visit.open(generate(visit, 'before', 1, { [MARKUP]: 5e5, same: 1e6, gone: 1e6 }));
    await visit.showTab('Compare');
    await visit.button('Open a trace', visit.pane).click();
    await visit.field('Path').fill(generate(visit, 'after', 2, { [MARKUP]: 2e6, same: 1e6 }));
    await visit.submit('Choose');
    await becomes(() => verdicts(visit), [`${MARKUP}: Rose`, 'same: Within noise', 'gone: Fell']);

    await visit.pane.getByText('Flame graph').click();
    const tintOf = (name: string) =>
      visit.pane.getByRole('button', { name: `${name}:` }).evaluate((box) => {
        const [red = 0, , blue = 0] = box.style.backgroundColor.match(/\d+/g)?.map(Number) ?? [];
        return Math.abs(red - blue) < 40 ? 'grey' : red > blue ? 'red' : 'blue';
      });
    assert.deepEqual(await Promise.all([MARKUP, 'same', 'gone'].map(tintOf)), [
      'red',
      'grey',
      'blue',
    ]);

    await visit.pane.getByText('I/O').click();
    await visit.field('Figure').selectOption({ label: 'Writes' });
    await shows(visit.pane, /\[unknown\]\s+800\s+800\s/);

    await visit.pane.getByText('System calls').click();
    await visit.field('Per span').fill('req');
    await page.keyboard.press('Enter');
    await shows(visit.pane, /write\s+2\s+2\s/);
    await visit.field('Per span').fill('rex');
    await page.keyboard.press('Enter');
    await shows(visit.pane.getByRole('alert'), /no span called 'rex'/);
  },

  async 'a slow answer shows its progress'(visit) {
    await visit.open(generate(visit, 'run', 1, { work: 2e6 }));
    // The answer is held back, since no trace is slow to read on every machine.
    const held = await new Promise<Route>((resolve) => {
      void visit.page.route('**/report?*', resolve).then(() => visit.showTab('Reports'));
    });
    const ticket = new URL(held.request().url()).searchParams.get('ticket') ?? '';
    await visit.page.route(`**/progress?ticket=${ticket}`, (route) =>
      route.fulfill({ json: { progress: 0.425 } }),
    );
    await shows(visit.pane, /Reading the trace: 42%/);
    await held.continue();
    await shows(visit.pane, /work/);
  },

  async 'two ranges of one trace, which the address keeps'(visit) {
    await visit.open(generate(visit, 'run', 1, { work: 2e6 }));
    await visit.showTab('Compare');
    const { end } = await visit.trace();
    const select = async (from: number, to: number) => {
      const ruler = visit.page.locator('.ruler');
      await visit.drag(
        await visit.pointIn(ruler, from * end),
        await visit.pointIn(ruler, to * end),
      );
    };
    await select(0.1, 0.2);
    await visit.button('Use the range as the base').click();
    await shows(visit.pane, /Now select the range/);
    await select(0.3, 0.9);
    await becomes(() => verdicts(visit), ['work: Rose']);
    await eventually(() => assert.ok(visit.inAddress('base-range') && visit.inAddress('range')));
    await visit.page.reload();
    await becomes(() => verdicts(visit), ['work: Rose']);
    await visit.field('Per span').fill('req');
    await visit.page.keyboard.press('Enter');
    await becomes(() => verdicts(visit), ['work: Within noise']);
  },
});

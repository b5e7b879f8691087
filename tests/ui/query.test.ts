import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { placeOf, shownText } from '../../ui/model/query';
import { MARKUP, type Visit, becomes, inBrowser, shows } from './support/visit';

void it('a row is placed by its first time, exactly, and other numbers are left alone', () => {
  const originNs = 1798277396235702041n;
  const time = { integer: '1798277396235702048' };
  assert.deepEqual(placeOf(['stack', 'min(ts)', 'TID'], [time, time, 5], originNs), {
    atNs: 7,
    lengthNs: undefined,
    tid: 5,
  });
  assert.equal(placeOf(['ts', 'events'], [null, 3], originNs), undefined);
  assert.equal(placeOf(['ts'], [1.5], 0n), undefined);
  assert.equal(shownText('stack', time, originNs), time.integer);
  assert.equal(shownText('count(duration_ns)', 2000, originNs), '2000');
});

async function ask(visit: Visit, sql: string): Promise<void> {
  await visit.field('SQL').fill(sql);
  await visit.page.keyboard.press('Control+Enter');
}

inBrowser('query', {
  async 'rows jump to the timeline, and a query stays text and away from files'(visit) {
    await visit.openShopDay('-e', '*');
    await visit.showTab('Query');
    const slowest = 'SELECT ts, duration_ns, name, tid FROM spans ORDER BY 2 DESC LIMIT 3';
    const [, ...expected] = visit.tracelight('sql', '--csv', 'day', slowest).trim().split('\n');
    await visit.field('Examples').selectOption('Slowest spans');
    await visit.page.getByRole('table', { name: 'Answer' }).waitFor();
    await ask(visit, slowest);
    await visit.field('Examples').selectOption('Events by name');
    await shows(visit.dialog, /Replace your query/);
    await visit.submit('Cancel');
    assert.equal(await visit.pane.locator('textarea').inputValue(), slowest);
    const names = async () => (await visit.rowsOf('Answer')).map((row) => row[2]);
    await becomes(
      names,
      expected.map((line) => line.split(',')[2]),
    );

    const [ts = '', duration] = expected[2]?.split(',') ?? [];
    const atNs = Number(BigInt(ts) - BigInt((await visit.trace()).origin_ns));
    await visit.pane.locator('tr[tabindex]').nth(2).click();
    await becomes(() => visit.inAddress('range'), `${atNs}-${atNs + Number(duration)}`);
    await visit.settled();
    const button = await visit.button('Run query').boundingBox();
    assert.ok(button && button.y < (visit.page.viewportSize()?.height ?? 0));
    await visit.page.screenshot({ path: 'build/page-tests/query.png' });

    const before = visit.page.url();
    await visit.field('SQL').pressSequentially(' wasd f');
    assert.equal(visit.page.url(), before);

    await ask(visit, `SELECT '${MARKUP}' AS "${MARKUP}"`);
    await becomes(() => visit.rowsOf('Answer'), [[MARKUP, '']]);
    await ask(visit, "VACUUM INTO 'stolen.db'");
    await shows(visit.pane.getByRole('alert'), /only SELECT/);
    assert.ok(!existsSync(join(visit.folder, 'stolen.db')));

    await ask(visit, 'WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n');
    await visit.button('Cancel').click();
    await ask(visit, 'WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n');
    await shows(visit.pane, /The first 10,000 rows/);
  },
});

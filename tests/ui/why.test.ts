import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, compile } from './support/product';
import { type Visit, becomes, eventually, inBrowser, shows } from './support/visit';

/** Needs no privileges. Its tree is the visit's `tree`. */
function recordService(visit: Visit): void {
  const tree = join(visit.folder, 'tree');
  mkdirSync(tree);
  // A sync that takes long on any file system.
  const slow = '#define fsync(fd) usleep(300000)\nstatic int log_fd;';
  const source = readFileSync(join(ROOT, 'examples/pipeline.c'), 'utf8');
  writeFileSync(join(tree, 'pipeline.c'), source.replace('static int log_fd;', slow));
  const program = compile(join(tree, 'pipeline.c'), join(tree, 'pipeline'));
  visit.tracelight('record', '-o', 'run', '-e', 'svc:*', '-i', 'locks', program, 'log', '60');
}

async function openSlowestBar(visit: Visit): Promise<void> {
  await visit.showTab('Reports');
  await visit.pane.getByText('Spans', { exact: true }).click();
  await visit.pane
    .getByTitle(/^Explain the/)
    .last()
    .click();
}

/** One that waited for the lock itself, and not only in a queue. */
async function chooseWaiter(visit: Visit): Promise<void> {
  for (const span of await visit.pane.locator('.spans button').all()) {
    const [, id] = (await span.innerText()).split(/\s+/);
    await span.click();
    await shows(visit.pane.locator('h2'), new RegExp(`request ${id} took`));
    if (
      /on mutex log_lock, in \w+ \d+\s+Stack\s+[^\n]+\s+held by parse \d+, for svc:request 50/.test(
        await visit.pane.innerText(),
      )
    )
      return;
  }
  assert.fail('none of them waited for the sync');
}

inBrowser('why', {
  async 'a bar leads to its requests, and the chain is drawn on their threads'(visit) {
    const { page } = visit;
    recordService(visit);
    await visit.open('run');
    const lanes = () => page.locator('.lane-name').count();
    const allLanes = await lanes();
    await openSlowestBar(visit);
    await shows(visit.pane.locator('h2'), /svc:request \d+ took \d+ ms/);
    await chooseWaiter(visit);
    await becomes(() => page.locator('.chain .hand-off').count(), 2);
    assert.ok((await lanes()) < allLanes);

    const holder = /held by (parse \d+), for svc:request 50/.exec(await visit.pane.innerText());
    const lane = await visit
      .item(new RegExp(`^${holder?.[1] ?? '?'}`))
      .first()
      .boundingBox();
    const cause = page.locator('.chain .cause', { hasText: 'holds log_lock' }).locator('rect');
    const box = await cause.first().boundingBox();
    assert.ok(lane && box && Math.abs(box.y - lane.y) < 4 && box.width > 300);

    const title = await visit.pane.locator('h2').innerText();
    const at = await visit.pane.locator('[aria-current=true]').getAttribute('title');
    const atNs = Number(at?.replace(/\D/g, ''));
    await eventually(() => assert.match(visit.inAddress('why') ?? '', new RegExp(`-${atNs}-`)));
    await page.reload();
    await becomes(() => visit.pane.locator('h2').innerText(), title);
    await visit.button('Stop explaining').click();
    await becomes(lanes, allLanes);
    assert.equal(await page.locator('.chain').count(), 0);
  },

  async 'a pack shows its source after the build tree is deleted'(visit) {
    recordService(visit);
    visit.tracelight('pack', '--begin', '0', '--with-source', '-o', 'slow.tar.zst', 'run');
    for (const name of ['tree', 'run']) rmSync(join(visit.folder, name), { recursive: true });
    execFileSync('tar', ['xf', 'slow.tar.zst'], { cwd: visit.folder });
    await visit.open('slow');
    await openSlowestBar(visit);
    await visit.pane.locator('h2').waitFor();
    await chooseWaiter(visit);
    await visit.pane
      .locator('.part', { hasText: 'on mutex log_lock' })
      .first()
      .getByText('Stack')
      .click();
    await visit.pane
      .getByRole('button', { name: /^pipeline\.c:/ })
      .first()
      .click();
    await shows(
      visit.pane.locator('.listing [aria-current=true]'),
      /pthread_mutex_lock\(&log_lock\)/,
    );
  },
});

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Run } from '../../ui/api/experiments';
import type { Trace } from '../../ui/api/traces';
import { end } from './support/product';
import { MARKUP, type Visit, becomes, eventually, inBrowser, shows } from './support/visit';

const card = (visit: Visit, name: string) => visit.field('Palette').getByRole('listitem', { name });

async function stop(visit: Visit): Promise<void> {
  await visit.button('Stop').click();
  await becomes(() => visit.button('Run').isEnabled(), true);
}

async function aim(visit: Visit, program: string, words: string, directory = ''): Promise<void> {
  await visit.button('Choose a target').click();
  await visit.field('Program').fill(program);
  await visit.field('Arguments').fill(words);
  await visit.dialog.getByLabel('Working directory', { exact: true }).fill(directory);
  await visit.submit('OK');
}

const runNames = (visit: Visit) => visit.field('Runs').locator('strong').allTextContents();

async function runToEnd(visit: Visit, name: string): Promise<void> {
  await visit.button('Run').click();
  await visit.button(`View ${name}`).waitFor();
  await shows(visit.page.locator('.drawer'), /Finished/);
  await visit.settled();
}

inBrowser('experiment', {
  async 'a program is chosen, watched live, stopped, saved, reset and run again'(visit) {
    const { page } = visit;
    mkdirSync(join(visit.folder, 'till'));
    await visit.open();
    await visit.button('Choose a target').click();
    await visit.button('Browse for Program').click();
    await visit.button('till').waitFor();
    await visit.button('Parent folder').click();
    await visit.button('shop').dblclick();
    await becomes(() => visit.field('Program').inputValue(), visit.shop);
    await visit.field('Arguments').fill(`open '${MARKUP} $HOME'`);
    await visit.button('Browse for Working directory').click();
    await visit.button('till').click();
    await becomes(() => visit.field('Path').inputValue(), join(visit.folder, 'till'));
    await visit.submit('Choose');
    await visit.submit('OK');

    await card(visit, 'Standard set').dblclick();
    await card(visit, 'Clock Profiler').dragTo(visit.field('Chosen instruments'));
    await card(visit, 'Heap Monitor').dragTo(page.getByRole('main'));
    await shows(visit.field('Chosen instruments'), /Standard set\s+Clock Profiler\s+Heap/);
    await visit.button('Run').click();
    await becomes(
      () => visit.pane.locator('pre').innerText(),
      `${MARKUP} $HOME in ${visit.folder}/till\n`,
    );
    await visit.item('Clock Profiler').first().waitFor();
    assert.equal(await visit.button('Follow live').getAttribute('aria-pressed'), 'true');
    const seen = await page.locator('.axis').innerText();
    await eventually(async () => assert.notEqual(await page.locator('.axis').innerText(), seen));
    await stop(visit);
    await visit.settled();

    await visit.button('Save the experiment').click();
    await visit.field('Name').fill('<u>nightly');
    await visit.submit('Save');
    await visit.button('Save the experiment').click();
    await visit.button('Save').click();
    await shows(visit.dialog, /Replace <u>nightly\?/);
    await visit.submit('Cancel');
    await visit.submit('Cancel');
    await page.keyboard.press('Alt+r');
    await page.getByText('See what your program is doing').waitFor();
    await page.reload();
    await visit.button('Run <u>nightly').click();
    await shows(visit.pane, /\$HOME in .*till/);
    await shows(visit.field('Chosen instruments'), /Clock Profiler/);
    await stop(visit);
    await visit.button('Delete <u>nightly').click();
    await visit.submit('Delete');
    await becomes(() => visit.field('Saved experiments').count(), 0);
  },

  async 'runs are kept, reopened after a restart, compared, moved and deleted'(visit) {
    const first = await visit.open();
    await aim(visit, visit.shop, 'day receipts', visit.folder);
    await runToEnd(visit, 'shop');
    const { events } = await visit.trace();
    await runToEnd(visit, 'shop-2');
    await aim(visit, visit.shop, 'day receipts', '/no/such/folder');
    await visit.button('Run').click();
    await shows(visit.page.getByRole('alert'), /\/no\/such\/folder/);
    assert.equal((await visit.trace()).name, 'shop-2');
    await visit.button('Reset').click();
    await visit.page.getByText('See what your program is doing').waitFor();

    await end(first);
    await visit.open();
    await becomes(() => runNames(visit), ['shop-2', 'shop']);
    await visit.button('View shop').click();
    await visit.settled();
    assert.equal((await visit.trace()).events, events);
    await visit.choose(visit.button('View shop-2'), 'Compare with the trace on screen');
    await visit.pane.getByRole('table').waitFor();
    assert.equal(await visit.field('Base').locator(':checked').innerText(), 'shop-2');

    await visit.choose(visit.button('View shop'), 'Move to a project…');
    await visit.field('Project').fill('kept');
    await visit.submit('Move');
    const moved = visit.tracelight('project', 'path', 'kept/shop').trim();
    assert.equal((JSON.parse(visit.tracelight('info', '--json', moved)) as Trace).events, events);
    await visit.choose(visit.button('View shop-2'), 'Delete…');
    await visit.submit('Cancel');
    await becomes(() => runNames(visit), ['shop-2']);
    await visit.choose(visit.button('View shop-2'), 'Delete…');
    await visit.submit('Delete');
    await visit.page.getByText('See what your program is doing').waitFor();
    assert.deepEqual(readdirSync(join(visit.folder, 'home/runs')), []);
  },

  async 'a second click on Stop neither kills the program nor runs it again'(visit) {
    await visit.open();
    const script = 'trap "read _ <go; echo tidy; exit" INT; echo up; while :; do sleep 0.1; done';
    execFileSync('mkfifo', [join(visit.folder, 'go')]);
    await aim(visit, 'sh', `-c '${script}'`, visit.folder);
    await visit.button('Run').click();
    await shows(visit.pane, /up/);
    await visit.button('Reset').click();
    await shows(visit.dialog, /Stop the experiment\?/);
    await visit.submit('Cancel');
    const { x, y } = (await visit.button('Stop').boundingBox()) ?? assert.fail();
    await visit.page.mouse.click(x + 9, y + 9, { clickCount: 2, delay: 50 });
    await visit.button('Force stop').waitFor();
    assert.equal((await visit.ask<Run>('run')).state, 'stopping');
    writeFileSync(join(visit.folder, 'go'), '\n');
    await shows(visit.page.locator('.drawer'), /tidy/);
    await becomes(() => visit.button('Run').isEnabled(), true);
    await visit.page.mouse.click(x + 9, y + 9);
    await visit.settled();
    assert.equal((await visit.ask<Run>('run')).state, 'finished');
    assert.deepEqual(await runNames(visit), ['sh']);
  },

  async 'a program that is not there gets a reason; one that runs already can be joined'(visit) {
    const pid = await visit.startShop();
    await visit.open();
    await visit.button('Run').click();
    await visit.field('Program').fill('/no/such/program');
    await visit.submit('OK');
    await visit.button('Run').click();
    await shows(visit.page.locator('.drawer'), /Could not run[^]*\/no\/such\/program/);

    await visit.button('Choose a target').click();
    await visit.page.getByRole('radio', { name: 'Running process' }).check();
    await visit.field('Find a process').fill(`${visit.shop} open`);
    await visit.dialog.getByText('<b>till</b>').dblclick();
    await visit.button('Run').click();
    await visit.item(`<b>till</b> ${pid ?? ''} events`).waitFor();
    await stop(visit);
  },

  async "a JAR's main classes are listed, and the chosen one runs with its options"(visit) {
    const main = (name: string) =>
      `class ${name} { public static void main(String[] a) { System.out.println("${name} " + System.getProperty("size")); } }`;
    writeFileSync(
      join(visit.folder, 'Tools.java'),
      `${main('First')} ${main('Second')} class Plain {}`,
    );
    const run = (program: string, ...words: string[]) =>
      execFileSync(program, words, { cwd: visit.folder });
    run('javac', '-J-XX:TieredStopAtLevel=1', '-d', 'classes', 'Tools.java');
    run('jar', 'cfe', 'tools.jar', 'First', '-C', 'classes', '.');
    await visit.open();
    await visit.button('Choose a target').click();
    await visit.page.getByRole('radio', { name: 'Java' }).check();
    await visit.button('Browse for JAR file').click();
    await visit.button('tools.jar').dblclick();
    const classes = visit.field('Main classes in the JAR');
    await becomes(() => classes.locator('option').allTextContents(), ['List…', 'First', 'Second']);
    await classes.selectOption('Second');
    await visit.field('JVM options').fill('-Dsize=large');
    await visit.submit('OK');
    await visit.button('Run').click();
    await shows(visit.page.locator('.drawer'), /Finished[^]*Second large/);
  },
});

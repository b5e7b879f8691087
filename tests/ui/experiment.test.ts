import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MARKUP, type Visit, becomes, eventually, inBrowser, shows } from './support/visit';

const card = (visit: Visit, name: string) => visit.field('Palette').getByRole('listitem', { name });

async function stop(visit: Visit): Promise<void> {
  await visit.button('Stop').click();
  await visit.button('Run').waitFor();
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

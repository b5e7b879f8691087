import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TRACELIGHT } from './support/product';
import { connect } from './support/sshd';
import { inBrowser, shows } from './support/visit';

inBrowser('ssh prompts', {
  'a notice asks nothing, and a confirmation no password': async (visit) => {
    // ssh gives these only for a security key or a key's agent, so a script stands in for it.
    const ssh = join(visit.folder, 'ssh');
    writeFileSync(
      ssh,
      `SSH_ASKPASS_PROMPT=none "$SSH_ASKPASS" "Touch the key" & notice=$!
      SSH_ASKPASS_PROMPT=confirm "$SSH_ASKPASS" "Add the key?" >${ssh}.answer
      kill $notice; exec ${TRACELIGHT} agent`,
    );
    Object.assign(visit.env, { TRACELIGHT_SSH: `sh ${ssh}` });
    visit.tracelight('host', 'add', 'keyed');
    await visit.open();
    await connect(visit, 'keyed');
    await shows(visit.page.locator('body'), /Touch the key/);
    await shows(visit.dialog, /Add the key\?/);
    assert.equal(await visit.dialog.getByLabel('Password').count(), 0);
    await visit.button('Continue').click();
    await shows(visit.item('keyed'), /connected/);
    assert.equal(readFileSync(`${ssh}.answer`, 'utf8'), 'yes\n');
  },
});

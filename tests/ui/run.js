// Usage: node tests/ui/run.js JUNIT-FILE [NAME...]. Runs the page's tests, or those in NAME.test.ts.
// Node.js 18 does not read TypeScript, so each file is bundled first.
import { build } from 'esbuild';
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import process from 'node:process';

const [report, ...chosen] = process.argv.slice(2);
const names = chosen.length
  ? chosen
  : readdirSync('tests/ui').flatMap((file) => /^(.*)\.test\.ts$/.exec(file)?.[1] ?? []);
await build({
  entryPoints: names.map((name) => `tests/ui/${name}.test.ts`),
  outdir: 'build/page-tests',
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  sourcemap: 'inline',
});
const { status } = spawnSync(
  process.execPath,
  [
    ...['--enable-source-maps', '--test'],
    ...['--test-reporter=spec', '--test-reporter-destination=stdout'],
    ...['--test-reporter=junit', `--test-reporter-destination=${report}`],
    ...names.map((name) => `build/page-tests/${name}.test.js`),
  ],
  // Playwright would colour its errors, and escape characters are not valid in XML.
  { stdio: 'inherit', env: { ...process.env, FORCE_COLOR: '0' } },
);
process.exitCode = status ?? 1;

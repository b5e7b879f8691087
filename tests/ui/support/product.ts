/** The installed program and a real browser, for the tests and the benchmark of the page. */
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { type Browser, chromium } from 'playwright-core';

/** Whoever runs these does so from the top of the checkout. */
export const ROOT = resolve();
const PREFIX = join(ROOT, 'build/stage');
export const TRACELIGHT = join(PREFIX, 'bin/tracelight');

export function launchBrowser(): Promise<Browser> {
  const onPath = process.env.PATH?.split(delimiter).map((folder) => join(folder, 'chromium'));
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath?.find((path) => existsSync(path)),
    args: ['--disable-gpu', '--disable-quic'],
    ignoreDefaultArgs: ['--hide-scrollbars'],
  });
}

export function compile(source: string, output: string): string {
  const env = { ...process.env, PKG_CONFIG_PATH: join(PREFIX, 'lib/pkgconfig') };
  const flags = execFileSync('pkg-config', ['--cflags', '--libs', 'tracelight'], {
    env,
    encoding: 'utf8',
  });
  const strict = ['-O1', '-g', '-Wall', '-Wextra', '-Werror', '-pthread'];
  execFileSync('gcc', [...strict, resolve(source), '-o', output, ...flags.trim().split(/\s+/)]);
  return output;
}

export async function firstLineOf(child: ChildProcess): Promise<string> {
  if (child.stdout) for await (const line of createInterface(child.stdout)) return line;
  throw new Error(`${child.spawnargs.join(' ')} printed nothing`);
}

export async function end(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill())
    await once(child, 'exit');
}

export async function serve(
  words: readonly string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
) {
  const server = spawn(TRACELIGHT, ['ui', '--no-open', ...words], {
    ...options,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return { server, url: await firstLineOf(server) };
}

/** A user's visit to the page, with a server and a home of its own. */
import assert from 'node:assert/strict';
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type TestContext, after, before, describe, it } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import type { Browser, Locator, Page } from 'playwright-core';
import type { EventPage, Trace } from '../../../ui/api/traces';
import { TRACELIGHT, compile, end, firstLineOf, launchBrowser, serve } from './product';

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

export const MARKUP = '<img src=x onerror=alert(1)>';

/** Retries until `check` stops throwing, and gives its result. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadlineMs) throw error;
      await pause(40);
    }
  }
}

export const shows = (place: Locator, text: RegExp) =>
  eventually(async () => assert.match(await place.innerText(), text));

export const becomes = <T>(read: () => T | Promise<T>, wanted: T) =>
  eventually(async () => assert.deepEqual(await read(), wanted));

export class Visit {
  readonly env: NodeJS.ProcessEnv;
  private readonly children: ChildProcess[] = [];

  constructor(
    readonly page: Page,
    readonly folder: string,
    /** tests/programs/shop.c */
    readonly shop: string,
  ) {
    this.env = { ...process.env, TRACELIGHT_HOME: join(folder, 'home'), LTTNG_HOME: folder };
  }

  tracelight(...words: string[]): string {
    return execFileSync(TRACELIGHT, words, {
      cwd: this.folder,
      env: this.env,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  }

  /** With a trace, waits for its picture. */
  async open(trace?: string): Promise<ChildProcess> {
    const { server, url } = await serve(trace ? [trace] : [], { cwd: this.folder, env: this.env });
    this.children.push(server);
    await this.page.goto(url);
    if (trace) await this.settled();
    return server;
  }

  async openShopDay(...options: string[]): Promise<void> {
    this.tracelight('record', '-o', 'day', ...options, '--', this.shop, 'day', 'receipts');
    await this.open('day');
  }

  /** Runs until the visit ends. */
  async startShop(): Promise<number | undefined> {
    const shop = spawn(this.shop, ['open', 'hello'], { env: this.env });
    this.children.push(shop);
    await firstLineOf(shop);
    return shop.pid;
  }

  async leave(): Promise<void> {
    await this.page.context().close();
    await Promise.all(this.children.map(end));
    this.tracelight('session', 'destroy', '--all');
  }

  async settled(): Promise<void> {
    await this.page.locator('.timeline[data-state=ready] .lanes[aria-busy=false]').waitFor();
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
  }

  button(name: string, within: Page | Locator = this.page): Locator {
    return within.getByRole('button', { name, exact: true });
  }

  field(name: string): Locator {
    return this.page.getByLabel(name, { exact: true });
  }

  /** The one on top. */
  get dialog(): Locator {
    return this.page.getByRole('dialog').last();
  }

  get pane(): Locator {
    return this.page.getByRole('tabpanel');
  }

  /** A lane, a group, or a node of the control tree. */
  item(name: string | RegExp): Locator {
    return this.page.getByRole('treeitem', { name, exact: true });
  }

  async showTab(name: string): Promise<void> {
    await this.page.getByRole('tab', { name }).click();
  }

  async choose(target: Locator, entry: string): Promise<void> {
    await target.click({ button: 'right' });
    await this.page.getByRole('menuitem', { name: entry }).click();
  }

  /** Presses a dialog's button, and waits for it to have done its work. */
  async submit(name: string): Promise<void> {
    const count = await this.page.getByRole('dialog').count();
    await this.button(name, this.dialog).click();
    await becomes(() => this.page.getByRole('dialog').count(), count - 1);
  }

  /** The text of each cell of a table's body. */
  rowsOf(table: string): Promise<string[][]> {
    return this.page
      .getByRole('table', { name: table, exact: true })
      .locator('tbody tr:has(td)')
      .evaluateAll((rows) =>
        rows.map((row) => [...row.children].map((cell) => cell.textContent.trim())),
      );
  }

  inAddress(name: string): string | null {
    return new URLSearchParams(new URL(this.page.url()).hash.slice(1)).get(name);
  }

  async ask<T>(route: string): Promise<T> {
    const url = new URL(this.page.url());
    const headers = { Authorization: `Bearer ${url.searchParams.get('token') ?? ''}` };
    return (await (await fetch(new URL(`api/v1/${route}`, url), { headers })).json()) as T;
  }

  async trace(): Promise<Trace> {
    return (
      (await this.ask<{ traces: Trace[] }>('traces')).traces.at(-1) ??
      assert.fail('no trace is open')
    );
  }

  async timesOf(event: string, filter = ''): Promise<number[]> {
    const query = new URLSearchParams({ event, ...(filter && { filter }) });
    const { events } = await this.ask<EventPage>(
      `traces/${(await this.trace()).id}/events?${query}`,
    );
    return events.map(({ at }) => at);
  }

  /** Where a time is in a lane, while the whole trace is in view. */
  async pointIn(lane: Locator, timeNs = 0, belowTopPx = 10): Promise<[x: number, y: number]> {
    const [name, surface] = [
      await lane.boundingBox(),
      await this.page.locator('.surface').boundingBox(),
    ];
    assert.ok(name && surface);
    return [surface.x + (surface.width * timeNs) / (await this.trace()).end, name.y + belowTopPx];
  }

  async drag(from: [number, number], to: [number, number]): Promise<void> {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 2 });
    await this.page.mouse.up();
  }

  /** As #rrggbb. */
  colorAt([x, y]: [number, number]): Promise<string> {
    return this.page.locator('.surface canvas').evaluate(
      (canvas: HTMLCanvasElement, at) => {
        const { left, top } = canvas.getBoundingClientRect();
        const pixel =
          canvas.getContext('2d')?.getImageData(at.x - left, at.y - top, 1, 1).data ?? [];
        return `#${[...pixel]
          .slice(0, 3)
          .map((part) => part.toString(16).padStart(2, '0'))
          .join('')}`;
      },
      { x, y },
    );
  }
}

type Scenario = (visit: Visit, context: TestContext) => Promise<void>;

/** Each scenario is a test, which also fails if a script fails, is refused, or opens an alert. */
export function inBrowser(title: string, scenarios: Record<string, Scenario>): void {
  void describe(title, () => {
    const scratch = mkdtempSync(join(tmpdir(), 'tracelight-test-'));
    let browser: Browser;
    let shop: string;
    before(async () => {
      browser = await launchBrowser();
      shop = compile('tests/programs/shop.c', join(scratch, 'shop'));
    });
    after(async () => {
      await browser.close();
      rmSync(scratch, { recursive: true });
    });
    Object.entries(scenarios).forEach(([name, scenario], i) => {
      void it(name, async (context) => {
        const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
        const visit = new Visit(page, join(scratch, String(i)), shop);
        const faults: string[] = [];
        mkdirSync(visit.folder);
        page.setDefaultTimeout(PATIENCE_MS);
        page.on('pageerror', (error) => faults.push(error.message));
        page.on('dialog', () => faults.push('an alert opened'));
        page.on('console', (line) => {
          if (line.type() === 'error' && !line.text().startsWith('Failed to load'))
            faults.push(line.text());
        });
        try {
          await scenario(visit, context);
        } catch (error) {
          for (const fault of faults) context.diagnostic(fault);
          await page.screenshot({ path: `build/page-tests/${title}-${i}.png` });
          throw error;
        } finally {
          await visit.leave();
        }
        assert.deepEqual(faults, []);
      });
    });
  });
}

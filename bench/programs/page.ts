/** Usage: page roam URL | page follow URL SECONDS. Drives the page, and prints its figures as JSON. */
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import { launchBrowser } from '../../tests/ui/support/product';
import { randomFrom } from '../../tests/ui/support/samples';
import type { Tiles, Trace } from '../../ui/api/traces';

const JOURNEYS = 30;

interface Probe {
  /** Of the frames that drew the lanes: scripts, layout and painting. */
  framesMs: number[];
  /** At every frame, of the newest event that has been drawn. */
  agesMs: number[];
}

declare const probe: Probe;

/** Runs in the page, before its own script. */
function installProbe(): void {
  const probe: Probe = { framesMs: [], agesMs: [] };
  let [originMs, receivedMs, drawnMs, hasDrawn] = [0, 0, 0, false];

  const ownFetch = fetch;
  const watchingFetch: typeof fetch = async (...request) => {
    const response = await ownFetch(...request);
    const read = response.json.bind(response);
    response.json = async () => {
      const answer = (await read()) as Partial<Tiles & { traces: Trace[] }>;
      originMs ||= Number(answer.traces?.[0]?.origin_ns ?? 0) / 1e6;
      for (const { at } of answer.lanes?.flatMap(({ rows }) => rows) ?? [])
        receivedMs = Math.max(receivedMs, originMs + (at.at(-1) ?? 0) / 1e6);
      return answer;
    };
    return response;
  };
  Object.assign(globalThis, { probe, fetch: watchingFetch });

  // The page asks a canvas for its context each time that it draws.
  // eslint-disable-next-line @typescript-eslint/unbound-method
  HTMLCanvasElement.prototype.getContext = new Proxy(HTMLCanvasElement.prototype.getContext, {
    apply(getContext, canvas: HTMLCanvasElement, words): unknown {
      if (canvas.closest('.surface')) [hasDrawn, drawnMs] = [true, receivedMs];
      return Reflect.apply(getContext, canvas, words);
    },
  });

  // This callback is the first of every frame, and its message arrives once that is painted.
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = ({ data: startMs }: MessageEvent<number>) => {
    if (hasDrawn) probe.framesMs.push(performance.now() - startMs);
    if (drawnMs) probe.agesMs.push(Date.now() - drawnMs);
    hasDrawn = false;
  };
  requestAnimationFrame(function onFrame() {
    requestAnimationFrame(onFrame);
    port2.postMessage(performance.now());
  });
}

/** The page's process, without the files that it shares with the rest of the browser. */
async function memoryGauge(browser: Browser): Promise<() => number> {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send('SystemInfo.getProcessInfo');
  const [busiest] = processInfo
    .filter(({ type }) => type === 'renderer')
    .sort((a, b) => b.cpuTime - a.cpuTime);
  return () => {
    const status = readFileSync(`/proc/${busiest?.id ?? 0}/status`, 'utf8');
    return (
      [...status.matchAll(/Rss(?:Anon|Shmem):\s+(\d+)/g)].reduce(
        (sum, [, kib]) => sum + Number(kib),
        0,
      ) / 1024
    );
  };
}

/** To random lanes, and there in from the whole trace with the keys, along, and out again. */
async function roam(page: Page): Promise<void> {
  const random = randomFrom(1);
  const hold = (key: string, delay: number) => page.keyboard.press(key, { delay });
  for (let journey = 0; journey < JOURNEYS; journey++) {
    await page.keyboard.press('Alt+f');
    await page
      .locator('.lanes')
      .evaluate((lanes, share) => lanes.scrollTo(0, share * lanes.scrollHeight), random());
    await page.mouse.move(300 + 1000 * random(), 400);
    await page.waitForSelector('.lanes[aria-busy=false]');
    await hold('w', 100 + 1500 * random());
    await hold(random() < 0.5 ? 'a' : 'd', 500);
    await hold('s', 300);
  }
}

const [mode, url = '', seconds] = process.argv.slice(2);
const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
await page.addInitScript(installProbe);
await page.goto(url);
await page.waitForSelector('.lanes');
const memoryMib: number[] = [];
const gauge = await memoryGauge(browser);
const sampling = setInterval(() => memoryMib.push(gauge()), 250);
await page.evaluate(() => (probe.framesMs.length = probe.agesMs.length = 0));
await (mode === 'roam' ? roam(page) : pause(Number(seconds) * 1000));
clearInterval(sampling);
console.log(JSON.stringify({ ...(await page.evaluate(() => probe)), memoryMib }));
await browser.close();

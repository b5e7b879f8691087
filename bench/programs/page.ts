/** Usage: page roam URL | page follow URL SECONDS. Drives the page, and prints its figures as JSON. */
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { launchBrowser } from '../../tests/ui/support/product';
import { randomFrom } from '../../tests/ui/support/samples';
import type { Tiles, Trace } from '../../ui/api/traces';
import { type BareTab, openBareTab } from './bare_tab';

const JOURNEYS = 30;
const PATIENCE_MS = 30_000;
const SETTLING_MS = 1000;

interface Probe {
  /** Of the frames that drew the lanes: scripts, layout and painting. */
  framesMs: number[];
  /** At every frame, of the newest event that has been drawn. */
  agesMs: number[];
}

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

/** Without the files that it shares with the rest of the browser. */
function ownMemoryMib(pid: number): number {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const parts = [...status.matchAll(/Rss(?:Anon|Shmem):\s+(\d+)/g)];
  return parts.reduce((sum, [, kib]) => sum + Number(kib), 0) / 1024;
}

/** The page's process is the largest of the renderers; the others are spares. */
async function pageMemoryMib({ root }: BareTab): Promise<number> {
  const { processInfo } = await root.send('SystemInfo.getProcessInfo');
  const renderers = processInfo.filter(({ type }) => type === 'renderer');
  return Math.max(...renderers.map(({ id }) => ownMemoryMib(id)));
}

async function waitFor(tab: BareTab, selector: string): Promise<void> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  while (await tab.evaluate(`!document.querySelector('${selector}')`)) {
    if (Date.now() > deadlineMs) throw new Error(`the page has no ${selector}`);
    await pause(20);
  }
}

async function hold(tab: BareTab, key: string, ms: number): Promise<void> {
  const code = `Key${key.toUpperCase()}`;
  await tab.send('Input.dispatchKeyEvent', { type: 'keyDown', key, code });
  await pause(ms);
  await tab.send('Input.dispatchKeyEvent', { type: 'keyUp', key, code });
}

/** To random lanes, and there in from the whole trace with the keys, along, and out again. */
async function roam(tab: BareTab): Promise<void> {
  const random = randomFrom(1);
  for (let journey = 0; journey < JOURNEYS; journey++) {
    await tab.evaluate(`{
      document.querySelector('[aria-label="Fit to screen"]').click();
      const lanes = document.querySelector('.lanes');
      lanes.scrollTo(0, ${random()} * lanes.scrollHeight);
    }`);
    const x = 300 + 1000 * random();
    await tab.send('Input.dispatchMouseEvent', { type: 'mouseMoved', x, y: 400 });
    await waitFor(tab, '.lanes[aria-busy=false]');
    await hold(tab, 'w', 100 + 1500 * random());
    await hold(tab, random() < 0.5 ? 'a' : 'd', 500);
    await hold(tab, 's', 300);
  }
}

/** What is not garbage, a quarter of the way and at the end. */
async function follow(tab: BareTab, seconds: number): Promise<number[]> {
  const keptMib = [];
  for (const share of [0.25, 0.75]) {
    await pause(share * seconds * 1000 - SETTLING_MS);
    await tab.send('HeapProfiler.collectGarbage');
    await pause(SETTLING_MS);
    keptMib.push(await pageMemoryMib(tab));
  }
  return keptMib;
}

const [mode, url = '', seconds] = process.argv.slice(2);
const browser = await launchBrowser();
const tab = await openBareTab(browser);
const screen = { width: 1440, height: 900, deviceScaleFactor: 1, mobile: false };
await tab.send('Emulation.setDeviceMetricsOverride', screen);
await tab.send('Page.enable');
await tab.send('Page.addScriptToEvaluateOnNewDocument', { source: `(${String(installProbe)})()` });
await tab.send('Page.navigate', { url });
await waitFor(tab, '.lanes');
const memoryMib: number[] = [];
const sampling = setInterval(() => void pageMemoryMib(tab).then((mib) => memoryMib.push(mib)), 250);
await tab.evaluate('probe.framesMs.length = probe.agesMs.length = 0');
if (mode === 'roam') await roam(tab);
const keptMib = mode === 'follow' ? await follow(tab, Number(seconds)) : [];
clearInterval(sampling);
console.log(JSON.stringify({ ...(await tab.evaluate<Probe>('probe')), memoryMib, keptMib }));
await browser.close();

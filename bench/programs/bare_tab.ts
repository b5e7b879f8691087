import type { Browser } from 'playwright-core';

interface Reply {
  readonly id?: number;
  readonly result?: unknown;
  readonly error?: { readonly message: string };
}

interface Evaluation<T> {
  readonly result: { readonly value: T };
  readonly exceptionDetails?: unknown;
}

/**
 * A tab that Playwright does not watch. In one that it does, Chromium keeps the body of every
 * response for the debugger, which would count as the page's memory.
 */
export async function openBareTab(browser: Browser) {
  const root = await browser.newBrowserCDPSession();
  const { targetId } = await root.send('Target.createTarget', { url: 'about:blank' });
  const { sessionId } = await root.send('Target.attachToTarget', { targetId, flatten: false });
  const awaited: ((reply: Reply) => void)[] = [];
  root.on('Target.receivedMessageFromTarget', ({ message }) => {
    const reply = JSON.parse(message) as Reply;
    awaited[reply.id ?? -1]?.(reply);
  });

  async function send(method: string, params: object = {}): Promise<unknown> {
    const message = JSON.stringify({ id: awaited.length, method, params });
    const reply = new Promise<Reply>((resolve) => awaited.push(resolve));
    await root.send('Target.sendMessageToTarget', { sessionId, message });
    const { result, error } = await reply;
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async function evaluate<T>(expression: string): Promise<T> {
    const answer = await send('Runtime.evaluate', { expression, returnByValue: true });
    const { result, exceptionDetails } = answer as Evaluation<T>;
    if (exceptionDetails) throw new Error(JSON.stringify(exceptionDetails));
    return result.value;
  }

  return { root, send, evaluate };
}

export type BareTab = Awaited<ReturnType<typeof openBareTab>>;

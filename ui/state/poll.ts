/**
 * Runs `step` for ever, never two at once, pausing for as many milliseconds as it returns.
 * The function returned cuts the pause short, and resolves after a step that began after the call.
 */
export function poll(step: () => Promise<number>): () => Promise<void> {
  let waiting: (() => void)[] = [];
  let wake = (): void => undefined;
  void (async () => {
    await Promise.resolve(); // until whoever owns `step` is built
    for (;;) {
      const served = waiting;
      waiting = [];
      const pauseMs = await step();
      for (const resolve of served) resolve();
      if (waiting.length) continue;
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, pauseMs);
      });
    }
  })();
  return () =>
    new Promise((resolve) => {
      waiting.push(resolve);
      wake();
    });
}

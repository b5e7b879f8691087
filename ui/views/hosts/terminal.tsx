import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Job } from '../../state/job';
import { reasonOf } from '../../state/resource';
import { useSize } from '../kit/size';
import { allowXtermStyles } from './styling';

/** A terminal on a host, drawn in `place`. */
class Screen {
  private readonly fitter = new FitAddon();
  private readonly terminal: Terminal;
  private job?: Job;
  private isClosed = false;

  constructor(place: HTMLElement, host: string) {
    allowXtermStyles();
    const { fontFamily, backgroundColor } = getComputedStyle(place);
    this.terminal = new Terminal({
      fontFamily,
      fontSize: 13,
      scrollback: 5000,
      theme: { background: backgroundColor },
    });
    this.terminal.loadAddon(this.fitter);
    this.terminal.open(place);
    this.fitter.fit();
    void this.run(host)
      .then((status) => `ended with status ${status}`, reasonOf)
      .then((end) => this.isClosed || this.terminal.write(`\r\n[${end}]`));
  }

  setShown(isShown: boolean): void {
    if (this.job) this.job.isWatched = isShown;
    if (isShown) this.terminal.focus();
  }

  fit(): void {
    this.fitter.fit();
  }

  close(): void {
    this.isClosed = true;
    this.job?.close();
    this.terminal.dispose();
  }

  private async run(host: string): Promise<number> {
    const { terminal } = this;
    const started = Job.start(host, {
      kind: 'terminal',
      rows: terminal.rows,
      columns: terminal.cols,
    });
    // A failure is told once, by following.
    const tell = (work: (job: Job) => Promise<unknown>) =>
      void started.then(work).catch(() => undefined);
    terminal.onData((text) => tell((job) => job.write(new TextEncoder().encode(text))));
    terminal.onBinary((text) =>
      tell((job) => job.write(Uint8Array.from(text, (c) => c.charCodeAt(0)))),
    );
    terminal.onResize(({ rows, cols }) => tell((job) => job.resize(rows, cols)));
    this.job = await started;
    if (this.isClosed) this.job.close();
    return this.job.follow((bytes) => new Promise<void>((done) => terminal.write(bytes, done)));
  }
}

export function TerminalView({ host, isShown }: { host: string; isShown: boolean }) {
  const place = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const { widthPx, heightPx } = useSize(place);
  useEffect(() => {
    const opened = place.current ? new Screen(place.current, host) : undefined;
    setScreen(opened);
    return () => opened?.close();
  }, [host]);
  useEffect(() => screen?.setShown(isShown), [screen, isShown]);
  useEffect(() => {
    if (heightPx) screen?.fit();
  }, [screen, widthPx, heightPx]);
  // Its keys are the shell's, not the page's shortcuts.
  return <div ref={place} class="screen" onKeyDown={(event) => event.stopPropagation()} />;
}

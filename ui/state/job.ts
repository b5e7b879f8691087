/** A command or a terminal on a host. It goes on where it was after a cut. */
import { Refusal, askAgent } from '../api/hosts';

const WAIT_MS = 5000;
const UNWATCHED_PAUSE_MS = 1000;
const INPUT_PART_BYTES = 2 ** 16;

interface Part {
  readonly offset: number;
  readonly size: number;
}

interface Report {
  readonly stdout: Part;
  readonly stderr: Part;
  readonly stdin: number;
  readonly status?: number;
}

type Start = { kind: 'tracelight' | 'shell' | 'terminal' } & Record<string, unknown>;

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export class Job {
  /** A browser has only six connections to a server, so only a job on show may hold one. */
  isWatched = true;
  private input = new Uint8Array();
  private inputStart = 0;
  private isSending = false;
  private serial = 0;
  private readonly closing = new AbortController();

  private constructor(
    private readonly host: string,
    private readonly spool: string,
  ) {}

  static async start(host: string, members: Start): Promise<Job> {
    const { spool } = (await askAgent<{ spool: string }>(host, 'new-spool')).result;
    await askAgent(host, 'start-job', { spool, ...members });
    return new Job(host, spool);
  }

  /** Gives its exit status. `show` is told whether the bytes are from stderr. */
  async follow(show: (bytes: Uint8Array, isError: boolean) => unknown): Promise<number> {
    try {
      for (let ends = { stdout: 0, stderr: 0 }; ;) {
        const { result, data } = await this.ask({ ...ends, wait_ms: this.isWatched ? WAIT_MS : 0 });
        const { stdout, stderr, status } = result;
        if (stdout.size) await show(data.subarray(0, stdout.size), false);
        if (stderr.size) await show(data.subarray(stdout.size), true);
        if (status !== undefined) return status;
        ends = { stdout: stdout.offset + stdout.size, stderr: stderr.offset + stderr.size };
        if (!this.isWatched && !data.length) await pause(UNWATCHED_PAUSE_MS);
      }
    } finally {
      this.close();
    }
  }

  async write(bytes: Uint8Array): Promise<void> {
    this.input = Uint8Array.from([...this.input, ...bytes]);
    if (this.isSending) return;
    this.isSending = true;
    while (this.input.length) {
      const part = this.input.subarray(0, INPUT_PART_BYTES);
      const { stdin } = (await this.ask({ stdin: this.inputStart }, part)).result;
      if (stdin === this.inputStart) await pause(UNWATCHED_PAUSE_MS);
      this.input = this.input.subarray(stdin - this.inputStart);
      this.inputStart = stdin;
    }
    this.isSending = false;
  }

  readonly closeInput = () => this.ask({ stdin: this.inputStart, close: true });
  readonly resize = (rows: number, columns: number) => this.ask({ rows, columns });
  readonly signal = (number: number) => this.ask({ signal: number, serial: ++this.serial });

  /** Hangs up on it, if it still runs. If the host is out of reach, that happens there in time. */
  close(): void {
    if (this.closing.signal.aborted) return;
    this.closing.abort();
    askAgent(this.host, 'drop-spool', { spool: this.spool }).catch(() => undefined);
  }

  private async ask(members: object, data?: Uint8Array) {
    const { host, spool, closing } = this;
    for (;;) {
      try {
        return await askAgent<Report>(
          host,
          'job',
          { spool, ...members },
          { data, signal: closing.signal },
        );
      } catch (error) {
        if (error instanceof Refusal || closing.signal.aborted) throw error;
        await pause(UNWATCHED_PAUSE_MS);
      }
    }
  }
}

/** What one of Tracelight's commands prints on a host. */
export async function outputOn(host: string, ...words: string[]): Promise<string> {
  const parts: Uint8Array[] = [];
  const job = await Job.start(host, { kind: 'tracelight', arguments: words });
  await job.follow((bytes, isError) => isError || parts.push(bytes));
  return new Blob(parts as BlobPart[]).text();
}

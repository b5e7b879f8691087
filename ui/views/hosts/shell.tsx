/** Runs one command line at a time, with no terminal and no input. */
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Job } from '../../state/job';
import { attempt } from '../../state/notices';
import { reasonOf } from '../../state/resource';
import { ActionButtons } from '../kit/action';
import { SearchBox } from '../kit/form';

const OUTPUT_LIMIT = 200_000;
const SIGINT = 2;
const SIGKILL = 9;

export function ShellView({ host, isShown }: { host: string; isShown: boolean }) {
  const [command, setCommand] = useState('');
  const [directory, setDirectory] = useState('');
  const [output, setOutput] = useState('');
  const [stops, setStops] = useState<number>();
  const job = useRef<Job>();
  const page = useRef<HTMLPreElement>(null);
  useEffect(() => () => job.current?.close(), []);
  useLayoutEffect(() => {
    if (job.current) job.current.isWatched = isShown;
    page.current?.scrollTo(0, page.current.scrollHeight);
  }, [output, isShown]);

  const print = (text: string) => setOutput((before) => (before + text).slice(-OUTPUT_LIMIT));
  const tell = (line: string) =>
    setOutput((before) => `${before}${/(^|\n)$/.test(before) ? '' : '\n'}${line}\n`);
  async function run() {
    if (stops !== undefined || !command.trim()) return;
    setStops(0);
    setCommand('');
    tell(`$ ${command}`);
    const [out, errors] = [new TextDecoder(), new TextDecoder()];
    try {
      const place = directory.trim() || undefined;
      job.current = await Job.start(host, {
        kind: 'shell',
        arguments: [command],
        directory: place,
      });
      await job.current.closeInput();
      const status = await job.current.follow((bytes, isError) =>
        print((isError ? errors : out).decode(bytes, { stream: true })),
      );
      if (status) tell(`[ended with status ${status}]`);
    } catch (error) {
      tell(`[${reasonOf(error)}]`);
    }
    setStops(undefined);
  }
  function stop() {
    if (job.current) attempt(job.current.signal(stops ? SIGKILL : SIGINT));
    setStops((stops ?? 0) + 1);
  }
  const start = () => void run();
  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Command"
          icon="right"
          value={command}
          onChange={setCommand}
          onEnter={start}
        />
        <SearchBox
          label="Working directory"
          icon="folder"
          value={directory}
          onChange={setDirectory}
          onEnter={start}
        />
        <ActionButtons
          actions={[
            { label: 'Run the command', icon: 'play', disabled: stops !== undefined, run: start },
            {
              label: stops ? 'Kill it' : 'Interrupt it',
              icon: 'stop',
              disabled: stops === undefined,
              run: stop,
            },
          ]}
        />
      </div>
      <pre ref={page} class="scroll output" tabIndex={0}>
        {output}
      </pre>
    </>
  );
}

import { computed, signal } from '@preact/signals';
import { getReport } from '../../api/traces';
import { useResource } from '../../state/resource';
import { trace as shownTrace } from '../../state/traces';
import { Choice } from '../kit/form';
import { Empty, Loaded, Problem } from '../kit/status';
import { ReportPart } from './report_table';
import { threadScope, useScope } from './scope';

export const REPORT_TITLES = new Map([
  ['syscalls', 'System calls'],
  ['sched', 'Scheduling'],
  ['spans', 'Spans'],
  ['io', 'I/O'],
  ['cpu', 'CPU'],
  ['heap', 'Heap'],
  ['locks', 'Locks'],
]);

const wish = signal('');
/** As one string, which stays the same while the trace grows. */
const kinds = computed(() => shownTrace.value?.reports.join() ?? '');

function Report({ trace, offered }: { trace: number; offered: readonly string[] }) {
  const { between, edition, button } = useScope();
  const { tid, checkbox } = threadScope();
  const kind = offered.includes(wish.value) ? wish.value : (offered[0] ?? '');
  const answer = useResource(
    (signal) => getReport(trace, { ...between, kind, tid }, signal),
    [edition, kind, tid],
  );
  return (
    <div class="reports">
      <div class="rail">
        <Choice
          label="Report"
          options={offered.map((name) => [name, REPORT_TITLES.get(name) ?? name])}
          value={kind}
          onChange={(name) => (wish.value = name)}
        />
        {checkbox}
        {button}
      </div>
      <div class="column">
        <Loaded from={answer} meanwhile="Reading the trace’s events…">
          {({ report, notes }) => (
            <div class="scroll report">
              {notes.map((note) => (
                <Problem key={note} tone="warning">
                  {note}
                </Problem>
              ))}
              {Object.keys(report ?? {}).length > 0 ? (
                <ReportPart name={kind} value={report} />
              ) : (
                <Empty icon="chart" title="Nothing to report in this range" />
              )}
            </div>
          )}
        </Loaded>
      </div>
    </div>
  );
}

export function ReportsPane({ trace }: { trace: number }) {
  if (kinds.value) return <Report trace={trace} offered={kinds.value.split(',')} />;
  return (
    <Empty icon="chart" title="This trace has no data for a report">
      Reports need system calls, scheduling, spans or an instrument. <code>-i default</code> records
      the usual ones.
    </Empty>
  );
}

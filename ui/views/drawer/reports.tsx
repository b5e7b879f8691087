import { signal } from '@preact/signals';
import { type ReportKind, getReport } from '../../api/reports';
import { isList } from '../../model/report';
import { offeredReports } from '../../state/reports';
import { useResource } from '../../state/resource';
import { Choice } from '../kit/form';
import { Empty, Loaded, Problem } from '../kit/status';
import { ReportPart } from './report_table';
import { threadScope, useScope } from './scope';

const wish = signal('');

function Report({ trace, offered }: { trace: number; offered: readonly ReportKind[] }) {
  const { between, edition, button } = useScope();
  const { tid, checkbox } = threadScope();
  const { name: kind = '', title } =
    offered.find(({ name }) => name === wish.value) ?? offered[0] ?? {};
  const answer = useResource(
    (...controls) => getReport(trace, { ...between, kind, tid }, ...controls),
    [edition, kind, tid],
  );
  return (
    <div class="reports">
      <div class="rail">
        <Choice
          label="Report"
          options={offered.map((each) => [each.name, each.title])}
          value={kind}
          onChange={(name) => (wish.value = name)}
        />
        {checkbox}
        {button}
      </div>
      <div class="column">
        <Loaded from={answer}>
          {({ report, columns, notes }) => (
            <div class="scroll report">
              {notes.map((note) => (
                <Problem key={note} tone="warning">
                  {note}
                </Problem>
              ))}
              {Object.keys(report ?? {}).length > 0 ? (
                <ReportPart
                  column={{ key: kind, title, type: isList(report) ? 'table' : 'object', columns }}
                  value={report}
                />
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
  return (
    <Loaded from={offeredReports.value}>
      {(offered) =>
        offered.length ? (
          <Report trace={trace} offered={offered} />
        ) : (
          <Empty icon="chart" title="This trace has no data for a report">
            Reports need system calls, scheduling, spans or an instrument. <code>-i default</code>{' '}
            records the usual ones.
          </Empty>
        )
      }
    </Loaded>
  );
}

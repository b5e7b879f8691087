import { useMemo } from 'preact/hooks';
import type { Answer, Cell } from '../../api/query';
import { counted } from '../../model/format';
import { exactText, isNumeric, placeOf, shownText } from '../../model/query';
import {
  EXAMPLES,
  answer,
  chosenRow,
  jumpTo,
  queryText,
  startQuery,
  stopQuery,
} from '../../state/query';
import { valueOf } from '../../state/resource';
import { trace as shownTrace } from '../../state/traces';
import { ActionButton } from '../kit/action';
import { confirm } from '../kit/dialog';
import { moveFocus } from '../kit/focus';
import { LongTable } from '../kit/rows';
import { Empty, Loaded, Problem } from '../kit/status';

const ROWS_MEASURED = 200;
const WIDEST_COLUMN_CH = 60;

interface Table {
  readonly columns: readonly string[];
  readonly originNs: bigint;
}

function Row({ table: { columns, originNs }, row }: { table: Table; row: readonly Cell[] }) {
  const place = placeOf(columns, row, originNs);
  const jump = place && (() => jumpTo(columns, row, place));
  return (
    <tr
      tabIndex={place && 0}
      aria-selected={place && row === chosenRow.value}
      onClick={jump}
      onKeyDown={({ key }) => key === 'Enter' && jump?.()}
    >
      {row.map((cell, i) => (
        <td key={i} class={isNumeric(cell) ? 'number' : undefined} title={exactText(cell)}>
          {shownText(columns[i] ?? '', cell, originNs)}
        </td>
      ))}
      <td />
    </tr>
  );
}

function headOf({ columns, originNs }: Table, rows: Answer['rows']) {
  const heads = columns.map((name, i) => {
    const cells = rows.slice(0, ROWS_MEASURED).map((row) => row[i] ?? null);
    const longest = Math.max(name.length, ...cells.map((c) => shownText(name, c, originNs).length));
    const width = `${Math.min(longest, WIDEST_COLUMN_CH) + 4}ch`;
    return (
      <th key={i} class={cells.some(isNumeric) ? 'number' : undefined} style={{ width }}>
        {name}
      </th>
    );
  });
  return [...heads, <th key="rest" />];
}

function Results({ answer: { columns, rows, notes } }: { answer: Answer }) {
  const origin = shownTrace.value?.origin_ns ?? '0';
  const table = useMemo(() => ({ columns, originNs: BigInt(origin) }), [columns, origin]);
  const head = useMemo(() => headOf(table, rows), [table, rows]);
  return (
    <>
      {notes.map((note) => (
        <Problem key={note} tone="warning">
          {note}
        </Problem>
      ))}
      <LongTable
        label="Answer"
        head={head}
        count={rows.length}
        row={(index) => <Row key={index} table={table} row={rows[index] ?? []} />}
        onKeyDown={(event) => moveFocus(event, 'tr[tabindex]')}
      />
    </>
  );
}

async function takeExample(sql: string): Promise<boolean> {
  const isOwn = !['', ...Object.values(EXAMPLES)].includes(queryText.value.trim());
  const detail = 'The example takes the place of what you have typed.';
  if (isOwn && !(await confirm('Replace your query?', detail, { yes: 'Replace' }))) return false;
  queryText.value = sql;
  return true;
}

function Editor({ trace }: { trace: number }) {
  const run = () => startQuery(trace);
  const ready = answer.value && valueOf(answer.value);
  return (
    <div class="statement">
      <textarea
        class="mono"
        aria-label="SQL"
        spellcheck={false}
        value={queryText.value}
        onInput={({ currentTarget }) => (queryText.value = currentTarget.value)}
        onKeyDown={(event) => {
          // The timeline's keys are letters here.
          if (!event.altKey) event.stopPropagation();
          if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) run();
        }}
      />
      <div class="toolbar">
        {answer.value?.kind === 'loading' ? (
          <ActionButton look="plain" action={{ label: 'Cancel', icon: 'stop', run: stopQuery }} />
        ) : (
          <ActionButton
            look="primary"
            action={{ label: 'Run query', icon: 'play', keys: 'Control+Enter', run }}
          />
        )}
        <select
          aria-label="Examples"
          onChange={({ currentTarget }) => {
            void takeExample(currentTarget.value).then((isTaken) => isTaken && run());
            currentTarget.value = '';
          }}
        >
          <option value="" hidden>
            Examples
          </option>
          {Object.entries(EXAMPLES).map(([title, sql]) => (
            <option key={title} value={sql}>
              {title}
            </option>
          ))}
        </select>
        <span class="grow" />
        {ready && (
          <small class="count">
            {ready.cut ? 'The first ' : ''}
            {counted(ready.rows.length, 'row')}
          </small>
        )}
      </div>
    </div>
  );
}

export function QueryPane({ trace }: { trace: number }) {
  return (
    <div class="query">
      <Editor trace={trace} />
      <div class="column">
        {answer.value ? (
          <Loaded from={answer.value}>{(value) => <Results answer={value} />}</Loaded>
        ) : (
          <Empty icon="database" title="Ask anything of the trace in SQL">
            A row with the column <code>ts</code> jumps to that moment on the timeline.
          </Empty>
        )}
      </div>
    </div>
  );
}

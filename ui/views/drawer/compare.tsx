/** The trace on screen, or its selected range, against a base: another trace, or another range. */
import { batch, computed, signal } from '@preact/signals';
import { getDiff } from '../../api/compare';
import type { OnProgress } from '../../api/http';
import type { ReportKind } from '../../api/reports';
import { type Between, getFlame } from '../../api/traces';
import { pairFlames } from '../../model/compare';
import { formatDuration, formatInstant } from '../../model/format';
import { toBetween } from '../../model/tile';
import { lengthOf } from '../../model/viewport';
import { type Base, base, chosenBase } from '../../state/compare';
import { offeredReports } from '../../state/reports';
import { useResource } from '../../state/resource';
import { selectedRange } from '../../state/selection';
import { traces } from '../../state/traces';
import { openTraceAction } from '../browse';
import { ActionButton } from '../kit/action';
import { Choice } from '../kit/form';
import { Icon } from '../kit/icon';
import { Empty, Loaded, Problem } from '../kit/status';
import { DiffFlame, DiffTable } from './compare_results';
import { useScope } from './scope';

const wishes = { kind: signal(''), figure: signal(''), per: signal('') };
const look = signal<'table' | 'flame'>('table');

/** Its flame graph is whole only once it has been read. */
const baseState = computed(() => traces.value?.find(({ id }) => id === base.value?.trace)?.state);

interface Question {
  readonly trace: number;
  readonly between: Between;
  readonly against: Base;
  readonly kind: string;
  readonly by: string;
  readonly per: string;
  readonly asFlame: boolean;
}

async function ask(question: Question, abort: AbortSignal, onProgress: OnProgress) {
  const { trace, between, against, kind, by, per } = question;
  const before: Between = against.range ? toBetween(against.range) : {};
  const sides = { ...between, base: against.trace, base_from: before.from, base_to: before.to };
  const { report: rows, notes } = await getDiff(
    trace,
    { ...sides, kind, by, per },
    abort,
    onProgress,
  );
  if (!question.asFlame) return { rows, notes };
  const [old, now] = await Promise.all([
    getFlame(against.trace, before, abort),
    getFlame(trace, between, abort),
  ]);
  if (old.pruned || now.pruned)
    notes.push('The smallest functions count as part of their callers.');
  return { rows, notes, nodes: pairFlames({ base: old.nodes, new: now.nodes }, rows) };
}

function Answer({ question, edition }: { question: Question; edition: string }) {
  const answer = useResource(
    (...controls) => ask(question, ...controls),
    [JSON.stringify(question), edition, baseState.value],
  );
  return (
    <Loaded from={answer}>
      {({ rows, notes, nodes }) => (
        <>
          {notes.map((note) => (
            <Problem key={note} tone="warning">
              {note}
            </Problem>
          ))}
          {!rows.length && <Empty icon="chart" title="Neither side has anything to compare" />}
          {rows.length > 0 && (nodes ? <DiffFlame nodes={nodes} /> : <DiffTable rows={rows} />)}
        </>
      )}
    </Loaded>
  );
}

function BaseChooser({ trace }: { trace: number }) {
  const { trace: chosen, range } = base.value ?? {};
  const choose = (id = trace) => (chosenBase.value = { trace: id });
  const takeRange = () =>
    batch(() => {
      chosenBase.value = { trace, range: selectedRange.value };
      selectedRange.value = undefined;
    });
  return (
    <>
      <label class="row">
        Base
        <select
          aria-label="Base"
          value={chosen}
          onChange={(event) => choose(Number(event.currentTarget.value))}
        >
          {chosen === undefined && <option value="">None</option>}
          {traces.value?.map(({ id, name, path }) => (
            <option key={id} value={id} title={path}>
              {name}
            </option>
          ))}
        </select>
      </label>
      {range && (
        <span class="chip scope">
          <Icon name="select" />
          <span class="clip">
            {formatDuration(lengthOf(range))} from {formatInstant(range.startNs)}
          </span>
          <ActionButton
            action={{ label: "Clear the base's range", icon: 'close', run: () => choose(chosen) }}
          />
        </span>
      )}
      {selectedRange.value && (
        <ActionButton
          look="plain"
          action={{ label: 'Use the range as the base', icon: 'select', run: takeRange }}
        />
      )}
    </>
  );
}

function Advice({ hasBaseRange }: { hasBaseRange: boolean }) {
  if (hasBaseRange) return <Empty icon="select" title="Now select the range to compare with it" />;
  return (
    <Empty icon="exchange" title="Compare two traces, or two ranges">
      <p>Open the other trace, or select a range and use it as the base.</p>
      <ActionButton look="plain" action={openTraceAction} />
    </Empty>
  );
}

function Comparison({ trace, offered }: { trace: number; offered: readonly ReportKind[] }) {
  const { between, edition, button } = useScope();
  const { name: kind = '', figures = [] } =
    offered.find(({ name }) => name === wishes.kind.value) ?? offered[0] ?? {};
  const asFlame = kind === 'cpu' && look.value === 'flame';
  const { name: by = '', is_sum: isSum } =
    figures.find(({ name }) => !asFlame && name === wishes.figure.value) ?? figures[0] ?? {};
  const per = isSum ? wishes.per.value : '';
  const against = base.value;
  const hasTwoSides = against && (against.trace !== trace || selectedRange.value);
  return (
    <div class="reports compare">
      <div class="rail">
        <Choice
          label="What to compare"
          options={offered.map(({ name, title }) => [name, title])}
          value={kind}
          onChange={(name) => batch(() => ([wishes.kind.value, wishes.figure.value] = [name, '']))}
        />
        {button}
      </div>
      <div class="column">
        <div class="row options">
          <BaseChooser trace={trace} />
          <span class="grow" />
          <select
            aria-label="Figure"
            value={by}
            disabled={asFlame}
            onChange={(event) => (wishes.figure.value = event.currentTarget.value)}
          >
            {figures.map(({ name, title }) => (
              <option key={name} value={name}>
                {title.replace(/^./, (first) => first.toUpperCase())}
              </option>
            ))}
          </select>
          {isSum && (
            <input
              type="text"
              aria-label="Per span"
              placeholder="Per span, by name"
              spellcheck={false}
              defaultValue={per}
              onChange={(event) => (wishes.per.value = event.currentTarget.value.trim())}
            />
          )}
          {kind === 'cpu' && (
            <Choice
              label="Show as"
              options={[
                ['table', 'Table'],
                ['flame', 'Flame graph'],
              ]}
              value={look.value}
              onChange={(value) => (look.value = value)}
            />
          )}
        </div>
        {hasTwoSides ? (
          <Answer
            question={{ trace, between, against, kind, by, per, asFlame }}
            edition={edition}
          />
        ) : (
          <Advice hasBaseRange={!!against?.range} />
        )}
      </div>
    </div>
  );
}

export function ComparePane({ trace }: { trace: number }) {
  return (
    <Loaded from={offeredReports.value}>
      {(offered) =>
        offered.length ? (
          <Comparison trace={trace} offered={offered} />
        ) : (
          <Empty icon="exchange" title="This trace has nothing to compare">
            A comparison needs the data of some report, such as CPU samples, spans or system calls.
          </Empty>
        )
      }
    </Loaded>
  );
}

import { useState } from 'preact/hooks';
import { type Flame, type Lane, getFlame } from '../../api/traces';
import { counted, formatDuration, formatShare } from '../../model/format';
import { kindName } from '../../model/tracks';
import { useResource, valueOf } from '../../state/resource';
import { groups, hasLoss } from '../../state/traces';
import { cursorTrack, palette } from '../../state/view';
import { Empty, Loaded } from '../kit/status';
import { FlameGraph, pointed } from './flame_graph';
import { useScope } from './scope';

const amountOf = (unit: Flame['unit'], value: number) =>
  unit === 'ns' ? formatDuration(value) : counted(value, 'sample');

const isNested = ({ kind }: Lane) => kind === 'spans' || kind === 'functions';
const isSampled = ({ display }: Lane) => display === 'stacks';
const isProfiler = ({ instrument }: { readonly instrument?: string }) =>
  instrument === 'clock-profiler' || instrument === 'java-ticker';
/** As the stacks at which threads blocked. */
const isTimedStacks = ({ display, has_stacks }: Lane) => display === 'slices' && !!has_stacks;

/** What a flame graph can be made of: a title, and the lanes as the server takes them. */
function sources(): Map<string, string | undefined> {
  const all = groups.value ?? [];
  const { lane } = cursorTrack.value ?? {};
  const byGroup = (isWanted: (lane: Lane) => boolean) =>
    all.map(({ name, lanes }): [string, Lane[]] => [name, lanes.filter(isWanted)]);
  // As the server chooses them: together, so that Java's samples replace native ones.
  const profilers = all.filter(({ lanes }) => lanes.some(isSampled)).map(isProfiler);
  const together: [string, Lane[]][] =
    profilers[0] && profilers.includes(true, 1)
      ? [['CPU samples', all.filter(isProfiler).flatMap(({ lanes }) => lanes)]]
      : [];
  const sets: [string, Lane[]][] = [
    ...together,
    ...byGroup(isSampled),
    ['Spans and functions', all.flatMap(({ lanes }) => lanes.filter(isNested))],
    ...byGroup(isTimedStacks),
  ];
  if (lane && (lane.has_stacks ?? isNested(lane)))
    sets.push([`Only ${lane.name} ${kindName(lane)}`, [lane]]);
  const offered = sets.filter(([, lanes]) => lanes.length);
  // Samples or spans that come first are the server's own choice, however many lanes they have.
  return new Map(
    offered.map(([title, lanes], i) => [
      title,
      i || lanes.some(isTimedStacks) ? lanes.map(({ id }) => id).join() : undefined,
    ]),
  );
}

function Graph({ unit, nodes }: Flame) {
  const colors = palette.value;
  return (
    <FlameGraph
      label="Flame graph"
      nodes={nodes}
      summaryOf={({ name, total, self }) =>
        `${name}: ${amountOf(unit, total)},  ${formatShare(total / (nodes[0]?.total ?? 1))}; ${amountOf(unit, self)} in itself.`
      }
      colorOf={({ name, parent }) => (parent >= 0 && colors.colorOf(name)) || colors.theme.idle}
    />
  );
}

function Footnote({ flame }: { flame?: Flame }) {
  const total = flame?.nodes[0]?.total;
  const notes = [
    pointed.value ??
      (total && `${amountOf(flame.unit, total)}. Click to zoom; double-click for the source.`),
    hasLoss.value && 'The trace lost events, so some may be missing.',
    flame?.untimed && 'Spans with no end, or across lost events, are left out.',
    flame?.pruned && 'The smallest functions count as part of their callers.',
  ];
  return <small class="clip grow">{notes.filter(Boolean).join(' ')}</small>;
}

export function FlamePane({ trace }: { trace: number }) {
  const { between, edition, button } = useScope();
  const [wish, setWish] = useState('');
  const offered = sources();
  const lanes = offered.has(wish) ? offered.get(wish) : [...offered.values()][0];
  const flame = useResource(
    (signal) => getFlame(trace, { ...between, lanes }, signal),
    [edition, lanes],
  );
  return (
    <>
      <Loaded from={flame}>
        {(value) =>
          value.nodes[0]?.total ? (
            <Graph {...value} />
          ) : (
            <Empty icon="flame" title="No samples or spans in this range">
              For samples, add the Clock Profiler, or record with <code>-i clock-profiler</code>.
            </Empty>
          )
        }
      </Loaded>
      <div class="row footnote">
        <Footnote flame={valueOf(flame)} />
        {button}
        {offered.size > 1 && (
          <select aria-label="Made of" onChange={(event) => setWish(event.currentTarget.value)}>
            {[...offered.keys()].map((title) => (
              <option key={title} value={title} selected={title === wish}>
                {title}
              </option>
            ))}
          </select>
        )}
      </div>
    </>
  );
}

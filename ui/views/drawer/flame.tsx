import { signal } from '@preact/signals';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { type Flame, type Lane, getFlame } from '../../api/traces';
import { type FlameBox, layOutFlame } from '../../model/flame';
import { counted, formatDuration, formatShare } from '../../model/format';
import { kindName } from '../../model/tracks';
import { useResource, valueOf } from '../../state/resource';
import { showSource } from '../../state/selection';
import { groups, hasLoss } from '../../state/traces';
import { cursorTrack, palette } from '../../state/view';
import { moveFocus } from '../kit/focus';
import { useSize } from '../kit/size';
import { Empty, Loaded } from '../kit/status';
import { useScope } from './scope';

const LEVEL_PX = 19;
const LEAST_BOX_PX = 3;

/** The summary of the box under the pointer. */
const pointed = signal<string | undefined>(undefined);

const amountOf = (unit: Flame['unit'], value: number) =>
  unit === 'ns' ? formatDuration(value) : counted(value, 'sample');

const isNested = ({ kind }: Lane) => kind === 'spans' || kind === 'functions';
const isSampled = ({ display }: Lane) => display === 'stacks';
/** As the stacks at which threads blocked. */
const isTimedStacks = ({ display, has_stacks }: Lane) => display === 'slices' && !!has_stacks;

/** What a flame graph can be made of: a title, and the lanes as the server takes them. */
function sources(): Map<string, string | undefined> {
  const all = groups.value ?? [];
  const { lane } = cursorTrack.value ?? {};
  const byGroup = (isWanted: (lane: Lane) => boolean) =>
    all.map(({ name, lanes }): [string, Lane[]] => [name, lanes.filter(isWanted)]);
  const sets: [string, Lane[]][] = [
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
  const ref = useRef<HTMLDivElement>(null);
  const { widthPx } = useSize(ref);
  const [focus, setFocus] = useState(0);
  useEffect(() => () => (pointed.value = undefined), []);
  const boxes = useMemo(
    () => layOutFlame(nodes, focus, LEAST_BOX_PX / widthPx),
    [nodes, focus, widthPx],
  );
  const summaryOf = ({ node: { name, total, self } }: FlameBox) =>
    `${name}: ${amountOf(unit, total)},  ${formatShare(total / (nodes[0]?.total ?? 1))}; ${amountOf(unit, self)} in itself.`;
  const colors = palette.value;
  const graph = useMemo(
    () =>
      boxes.map((box) => {
        const { index, node, depth, left, width } = box;
        const background = (index && colors.colorOf(node.name)) || colors.theme.idle;
        const point = () => (pointed.value = summaryOf(box));
        const open = () => showSource({ ...node, function: node.name });
        return (
          <button
            key={index}
            type="button"
            class={box.isAboveFocus ? 'caller' : undefined}
            tabIndex={index === focus ? 0 : -1}
            aria-label={summaryOf(box)}
            style={{
              top: depth * LEVEL_PX,
              left: `${left * 100}%`,
              width: `${width * 100}%`,
              background,
              color: colors.inkOn(background),
            }}
            onClick={({ shiftKey }) => (shiftKey ? open() : setFocus(index))}
            onDblClick={open}
            onPointerEnter={point}
            onFocus={point}
          >
            {width * widthPx > 24 && node.name}
          </button>
        );
      }),
    [boxes, colors],
  );
  return (
    <div ref={ref} class="scroll flame">
      <div
        role="group"
        aria-label="Flame graph"
        style={{ height: ((boxes.at(-1)?.depth ?? 0) + 1) * LEVEL_PX }}
        onKeyDown={(event) => moveFocus(event, 'button')}
        onPointerLeave={() => (pointed.value = undefined)}
      >
        {graph}
      </div>
    </div>
  );
}

function Footnote({ flame }: { flame?: Flame }) {
  const total = flame?.nodes[0]?.total;
  const notes = [
    pointed.value ??
      (total && `${amountOf(flame.unit, total)}. Click to zoom; double-click for the source.`),
    hasLoss.value && 'The trace lost events, so some may be missing.',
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

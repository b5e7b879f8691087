import { useMemo, useRef, useState } from 'preact/hooks';
import { type Flame, type Lane, getFlame } from '../../api/traces';
import { type FlameBox, layOutFlame } from '../../model/flame';
import { counted, formatDuration, formatShare } from '../../model/format';
import { kindName } from '../../model/tracks';
import { useResource } from '../../state/resource';
import { showSource } from '../../state/selection';
import { groups, hasLoss } from '../../state/traces';
import { cursorTrack, palette } from '../../state/view';
import { moveFocus } from '../kit/focus';
import { useSize } from '../kit/size';
import { Empty, Loaded } from '../kit/status';
import { useScope } from './scope';

const LEVEL_PX = 19;
const LEAST_BOX_PX = 3;

const isNested = ({ kind }: Lane) => kind === 'spans' || kind === 'functions';
const isSampled = ({ display }: Lane) => display === 'stacks';

/** What a flame graph can be made of: a title, and the lanes as the server takes them. */
function sources(): Map<string, string | undefined> {
  const all = groups.value ?? [];
  const { lane } = cursorTrack.value ?? {};
  const sets: [string, Lane[]][] = [
    ...all.map(({ name, lanes }): [string, Lane[]] => [name, lanes.filter(isSampled)]),
    ['Spans and functions', all.flatMap(({ lanes }) => lanes.filter(isNested))],
  ];
  if (lane && (isSampled(lane) || isNested(lane)))
    sets.push([`Only ${lane.name} ${kindName(lane)}`, [lane]]);
  const offered = sets.filter(([, lanes]) => lanes.length);
  // The first is the server's own choice, however many lanes it has.
  return new Map(
    offered.map(([title, lanes], i) => [title, i ? lanes.map(({ id }) => id).join() : undefined]),
  );
}

function Graph({ unit, nodes, pruned }: Flame) {
  const ref = useRef<HTMLDivElement>(null);
  const { widthPx } = useSize(ref);
  const [focus, setFocus] = useState(0);
  const [pointed, setPointed] = useState<FlameBox>();
  const boxes = useMemo(
    () => layOutFlame(nodes, focus, LEAST_BOX_PX / widthPx),
    [nodes, focus, widthPx],
  );
  const amount = (value: number) =>
    unit === 'ns' ? formatDuration(value) : counted(value, 'sample');
  const summaryOf = ({ node: { name, total, self } }: FlameBox) =>
    `${name}: ${amount(total)}, ${formatShare(total / (nodes[0]?.total ?? 1))}; ${amount(self)} in itself`;
  const colors = palette.value;
  const graph = useMemo(
    () =>
      boxes.map((box) => {
        const { index, node, depth, left, width } = box;
        const background = (index && colors.colorOf(node.name)) || colors.theme.idle;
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
            onPointerEnter={() => setPointed(box)}
            onFocus={() => setPointed(box)}
          >
            {width * widthPx > 24 && node.name}
          </button>
        );
      }),
    [boxes, colors],
  );
  return (
    <>
      <div ref={ref} class="scroll flame">
        <div
          role="group"
          aria-label="Flame graph"
          style={{ height: ((boxes.at(-1)?.depth ?? 0) + 1) * LEVEL_PX }}
          onKeyDown={(event) => moveFocus(event, 'button')}
          onPointerLeave={() => setPointed(undefined)}
        >
          {graph}
        </div>
      </div>
      <small class="clip footnote">
        {pointed
          ? summaryOf(pointed)
          : `${amount(nodes[0]?.total ?? 0)}. Click to zoom; double-click or Shift+Enter for the source.`}
        {hasLoss.value && ' The trace lost events, so some may be missing.'}
        {pruned && ' The smallest functions count as part of their callers.'}
      </small>
    </>
  );
}

export function FlamePane({ trace }: { trace: number }) {
  const { between, edition, button } = useScope();
  const [wish, setWish] = useState('');
  const offered = sources();
  const lanes = offered.get(wish);
  const flame = useResource(
    (signal) => getFlame(trace, { ...between, lanes }, signal),
    [edition, lanes],
  );
  return (
    <>
      {(offered.size > 1 || button) && (
        <div class="toolbar options">
          {offered.size > 1 && (
            <select aria-label="Made of" onChange={(event) => setWish(event.currentTarget.value)}>
              {[...offered.keys()].map((title) => (
                <option key={title} value={title} selected={title === wish}>
                  {title}
                </option>
              ))}
            </select>
          )}
          <span class="grow" />
          {button}
        </div>
      )}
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
    </>
  );
}

import { signal } from '@preact/signals';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { FlameNode } from '../../api/traces';
import { layOutFlame } from '../../model/flame';
import { showSource } from '../../state/selection';
import { palette } from '../../state/view';
import { moveFocus } from '../kit/focus';
import { useSize } from '../kit/size';

const LEVEL_PX = 19;
const LEAST_BOX_PX = 3;

/** The summary of the box under the pointer. */
export const pointed = signal<string | undefined>(undefined);

/** `summaryOf` and `colorOf` are asked again only for other nodes, or another palette. */
export function FlameGraph<Node extends FlameNode>(props: {
  label: string;
  nodes: readonly Node[];
  summaryOf: (node: Node) => string;
  colorOf: (node: Node) => string;
}) {
  const { nodes, summaryOf, colorOf } = props;
  const ref = useRef<HTMLDivElement>(null);
  const { widthPx } = useSize(ref);
  const [focus, setFocus] = useState(0);
  useEffect(() => () => (pointed.value = undefined), []);
  const boxes = useMemo(
    () => layOutFlame(nodes, focus, LEAST_BOX_PX / widthPx),
    [nodes, focus, widthPx],
  );
  const colors = palette.value;
  const graph = useMemo(
    () =>
      boxes.map((box) => {
        const { index, node, depth, left, width } = box;
        const background = colorOf(node);
        const point = () => (pointed.value = summaryOf(node));
        const open = () => showSource({ ...node, function: node.name });
        return (
          <button
            key={index}
            type="button"
            class={box.isAboveFocus ? 'caller' : undefined}
            tabIndex={index === focus ? 0 : -1}
            aria-label={summaryOf(node)}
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
        aria-label={props.label}
        style={{ height: ((boxes.at(-1)?.depth ?? 0) + 1) * LEVEL_PX }}
        onKeyDown={(event) => moveFocus(event, 'button')}
        onPointerLeave={() => (pointed.value = undefined)}
      >
        {graph}
      </div>
    </div>
  );
}

/** Colour masks: rules that recolour or hide items by name. Changes show at once. */
import { useState } from 'preact/hooks';
import { includesText } from '../../model/format';
import { literalPattern } from '../../model/pattern';
import type { Mask } from '../../render/palette';
import { namesIn } from '../../render/scene';
import { tileOf } from '../../state/tiles';
import { masks, palette, visibleTracks } from '../../state/view';
import { ActionButton } from '../kit/action';
import { Dialog } from '../kit/dialog';
import { Swatch } from '../kit/facts';
import { Checkbox, SearchBox } from '../kit/form';
import { Empty } from '../kit/status';

const OFFERED_LIMIT = 60;

/** The functions of stacks are many, so they come last. */
function namesOnScreen() {
  const lanes = visibleTracks.value
    .flatMap(({ lane }) => (lane?.display !== 'loss' && lane) || [])
    .sort((a, b) => Number(a.display === 'stacks') - Number(b.display === 'stacks'));
  return [...namesIn(lanes, tileOf)].filter(([name]) => name);
}

function addMask(pattern: string, color: string): void {
  masks.value = [...masks.value, { pattern, color, isHidden: false }];
}

function MaskRow({ mask, index }: { mask: Mask; index: number }) {
  const replace = (...others: Mask[]) =>
    (masks.value = masks.value.flatMap((other, i) => (i === index ? others : [other])));
  return (
    <li class="row">
      <input
        type="color"
        aria-label={`Colour of ${mask.pattern}`}
        value={mask.color}
        onInput={(event) => replace({ ...mask, color: event.currentTarget.value })}
      />
      <input
        type="text"
        class="grow"
        aria-label="Name, or a pattern with *"
        value={mask.pattern}
        onInput={(event) => replace({ ...mask, pattern: event.currentTarget.value })}
      />
      <Checkbox
        label="Hide"
        checked={mask.isHidden}
        onChange={(isHidden) => replace({ ...mask, isHidden })}
      />
      <ActionButton action={{ label: 'Remove the mask', icon: 'trash', run: () => replace() }} />
    </li>
  );
}

export function MasksDialog() {
  const [filter, setFilter] = useState('');
  const offered = namesOnScreen().filter(([name]) => includesText(name, filter));
  const addPattern = () => addMask(filter.includes('*') ? filter : `*${filter}*`, '#e5605e');
  return (
    <Dialog
      title="Colour masks"
      footer={
        <ActionButton
          look="plain"
          action={{ label: 'Add a pattern', icon: 'plus', run: addPattern }}
        />
      }
    >
      {masks.value.length ? (
        <ul class="masks" aria-label="Masks">
          {masks.value.map((mask, i) => (
            <MaskRow key={i} mask={mask} index={i} />
          ))}
        </ul>
      ) : (
        <Empty icon="colors" title="No masks yet">
          A mask recolours or hides everything with a matching name. The first that matches counts.
        </Empty>
      )}
      <h3>Names on screen</h3>
      <SearchBox label="Find a name" value={filter} onChange={setFilter} onEnter={addPattern} />
      <div class="chips">
        {offered.slice(0, OFFERED_LIMIT).map(([name, wish]) => (
          <button
            key={name}
            type="button"
            class="chip"
            onClick={() => addMask(literalPattern(name), palette.value.plainColorOf(name, wish))}
          >
            <Swatch color={palette.value.colorOf(name, wish)} />
            <span class="clip">{name}</span>
          </button>
        ))}
      </div>
    </Dialog>
  );
}

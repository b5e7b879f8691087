/** Keeps the view in the URL's fragment, so that a reload or a link shows the same picture. */
import { batch, effect, untracked } from '@preact/signals';
import type { TimeRange } from '../model/viewport';
import type { Mask } from '../render/palette';
import { chosenBase } from './compare';
import { picked, selectedRange, sourcePlace } from './selection';
import { TABS, tab } from './shell';
import { chosenTraceId, traceId } from './traces';
import * as view from './view';
import { bar, chosenAt } from './why';

/** Browsers limit how often a page may change its address. */
const WRITE_DELAY_MS = 200;

const wholeNumbers = (text: string): number[] =>
  /^\d{1,16}(-\d{1,16})*$/.test(text) ? text.split('-').map(Number) : [];
const words = (text: string): string[] => text.split('_').filter(Boolean);

const writeRange = (range?: TimeRange) =>
  range && `${Math.max(0, Math.floor(range.startNs))}-${Math.ceil(range.endNs)}`;

function readRange(text: string): TimeRange | undefined {
  const [startNs = 0, endNs = 0] = wholeNumbers(text);
  return endNs > startNs ? { startNs, endNs } : undefined;
}

function readMask(text: string): Mask[] {
  const [, color, hidden, pattern] = /^([\da-f]{6})([.-])(.*)$/s.exec(text) ?? [];
  return pattern === undefined ? [] : [{ pattern, color: `#${color}`, isHidden: hidden === '-' }];
}

function writeFragment(): string {
  const item = picked.value && 'query' in picked.value ? picked.value.query : undefined;
  const parts: [string, string | undefined][] = [
    ['trace', traceId.value?.toString()],
    ['view', writeRange(view.chosenRange.value)],
    ['scroll', view.scrollPx.value ? `${view.scrollPx.value}` : undefined],
    ['range', writeRange(selectedRange.value)],
    ['item', item && [item.lane, item.row, item.from, item.to].join('-')],
    ['why', bar.value && `${bar.value.power}-${chosenAt.value ?? ''}-${bar.value.name}`],
    ['tab', tab.value],
    ['base', chosenBase.value?.trace.toString()],
    ['base-range', writeRange(chosenBase.value?.range)],
    ['search', view.searchText.value],
    ['lanes', view.laneFilter.value],
    ['folds', view.toggled.value.join('_')],
    ['moves', view.moves.value.map((move) => move.join('-')).join('_')],
    ...view.masks.value.map(({ color, isHidden, pattern }): [string, string] => [
      'mask',
      `${color.slice(1)}${isHidden ? '-' : '.'}${pattern}`,
    ]),
  ];
  return new URLSearchParams(
    parts.flatMap(([name, value]) => (value ? [[name, value]] : [])),
  ).toString();
}

/** What is only true of one trace. Whatever is missing or malformed takes its default. */
function readPlace(parts: URLSearchParams): void {
  const get = (name: string) => parts.get(name) ?? '';
  const [lane = 0, row = 0, from = 0, to] = wholeNumbers(get('item'));
  view.chosenRange.value = readRange(get('view'));
  view.followedNs.value = view.chosenRange.value ? undefined : view.FOLLOWED_NS;
  view.scrollPx.value = wholeNumbers(get('scroll'))[0] ?? 0;
  view.laneFilter.value = get('lanes');
  view.toggled.value = words(get('folds'));
  view.moves.value = words(get('moves')).map((move) => {
    const [key = '', onto = ''] = move.split('-');
    return [key, onto];
  });
  selectedRange.value = readRange(get('range'));
  picked.value = to === undefined ? undefined : { query: { lane, row, from, to } };
  const [, power, at, name] = /^(\d\d?)-(\d{0,16})-(.+)$/s.exec(get('why')) ?? [];
  bar.value = name === undefined ? undefined : { name, power: Number(power) };
  chosenAt.value = at ? Number(at) : undefined;
  sourcePlace.value = view.cursorKey.value = undefined;
}

export function keepViewInAddress(): void {
  let placeOf: number | undefined;
  const read = () =>
    batch(() => {
      const parts = new URLSearchParams(location.hash.slice(1));
      placeOf = chosenTraceId.value = wholeNumbers(parts.get('trace') ?? '')[0];
      tab.value = TABS.find((name) => name === parts.get('tab'));
      const [base] = wholeNumbers(parts.get('base') ?? '');
      chosenBase.value =
        base === undefined
          ? undefined
          : { trace: base, range: readRange(parts.get('base-range') ?? '') };
      view.searchText.value = parts.get('search') ?? '';
      view.masks.value = parts.getAll('mask').flatMap(readMask);
      readPlace(parts);
    });
  read();
  addEventListener('hashchange', read);

  effect(() => {
    if (traceId.value === undefined) return;
    if (placeOf !== undefined && placeOf !== traceId.value)
      untracked(() => readPlace(new URLSearchParams()));
    placeOf = traceId.value;
  });
  effect(() => {
    const fragment = writeFragment();
    const timer = setTimeout(() => history.replaceState(null, '', `#${fragment}`), WRITE_DELAY_MS);
    return () => clearTimeout(timer);
  });
}

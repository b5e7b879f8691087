import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Lane } from '../../ui/api/traces';
import type { Tile } from '../../ui/model/tile';
import { SLICE_HEIGHT_PX, layOut } from '../../ui/model/tracks';
import { Viewport } from '../../ui/model/viewport';
import { drawLane } from '../../ui/render/lanes';
import { type Box, type Painter, packed } from '../../ui/render/painter';
import { Palette } from '../../ui/render/palette';
import { drawScene } from '../../ui/render/scene';
import { DARK, LIGHT } from '../../ui/render/theme';
import { groupOf, laneOf, tileOf } from './support/samples';

type Rectangle = [left: number, top: number, width: number, height: number];

class Recorder implements Painter {
  fillStyle: Painter['fillStyle'] = '';
  globalAlpha = 1;
  readonly fills: { color: unknown; rectangle: Rectangle }[] = [];
  readonly texts: string[] = [];

  fillRect(...rectangle: Rectangle) {
    this.fills.push({ color: this.fillStyle, rectangle });
  }

  fillRows(pixels: Uint32Array, { topPx, widthPx, heightPx }: Box) {
    const rowPx = (heightPx * widthPx) / pixels.length;
    pixels.forEach((color, i) => {
      if (color)
        this.fills.push({
          color: color | 0,
          rectangle: [i % widthPx, topPx + Math.floor(i / widthPx) * rowPx, 1, rowPx],
        });
    });
  }

  fillText(text: string) {
    this.texts.push(text);
  }

  rectanglesIn(wanted: unknown): Rectangle[] {
    return this.fills.filter(({ color }) => color === wanted).map(({ rectangle }) => rectangle);
  }
}

const PLAIN = new Palette(LIGHT);
const A = PLAIN.colorOf('a');
const VIEW = new Viewport({ startNs: 0, endNs: 1000 }, 1000);

function draw(
  lane: Lane,
  tile: Tile,
  { palette = PLAIN, view = VIEW, heightPx = 40 } = {},
): Recorder {
  const recorder = new Recorder();
  drawLane(recorder, { lane, tile, view, palette, topPx: 0, heightPx, readToNs: 900 });
  return recorder;
}

test('a nanosecond shows in an hour, in every display', () => {
  const view = new Viewport({ startNs: 0, endNs: 3.6e12 }, 1000);
  const tile = tileOf([{ at: [1.8e12], length: [1], busy: [1], high: [1] }], undefined, 2 ** 32);
  for (const display of ['slices', 'states', 'marks', 'bars', 'stacks', 'plot', 'loss'] as const) {
    const lane = laneOf(display, { scales: [{ name: 'a', low: 0, high: 1e9 }] });
    const { fills } = draw(lane, tile, { view });
    assert.ok(
      fills.some(
        ({ rectangle: [left, , width, height] }) => left === 500 && width >= 1 && height >= 1,
      ),
      display,
    );
  }
});

test('nested slices lie below each other, each with as much of a caption as fits', () => {
  const labels = [{ name: 'app:request' }, { name: 'a', doubt: 'unfinished' }];
  const rows = [
    { at: [0, 500, 700, 800], length: [400, 90, 60, 30] },
    { at: [100], length: [200], label: [1] },
  ];
  const drawn = draw(laneOf('slices'), tileOf(rows, labels));
  assert.deepEqual(drawn.texts, [
    'app:request  400 ns',
    'app:request',
    'request',
    'a (unfinished)',
  ]);
  assert.deepEqual(drawn.rectanglesIn(A), [[100, 18, 199, 17]]);
});

test('a dense lane is one rectangle, and what is off screen is none', () => {
  const at = Array.from({ length: 3000 }, (_, i) => i);
  const drawn = draw(laneOf('slices'), tileOf([{ at, length: at.map(() => 1) }]));
  assert.deepEqual(drawn.fills, [{ color: A, rectangle: [0, 0, 1000, 17] }]);
});

test('a lane of many colours has each in its own pixel', () => {
  const at = Array.from({ length: 1000 }, (_, i) => i);
  const tile = tileOf([{ at, label: at.map((i) => i % 2) }], [{ name: 'a' }, { name: 'read' }]);
  const lefts = draw(laneOf('marks'), tile)
    .rectanglesIn(packed(A))
    .map(([left]) => left);
  assert.deepEqual(
    lefts,
    at.filter((i) => i % 2 === 0),
  );
});

test('bars are as high as their values, and never invisible', () => {
  const lane = laneOf('bars', { scales: [{ name: 'bytes', low: 0, high: 800 }] });
  const drawn = draw(lane, tileOf([{ at: [100, 200, 300], high: [800, 200, 0] }]));
  assert.deepEqual(drawn.rectanglesIn(A), [
    [100, 0, 4, 40],
    [200, 30, 4, 10],
    [300, 38, 4, 2],
  ]);
});

test('a stacked bar has its callers below', () => {
  const drawn = draw(
    laneOf('stacks'),
    tileOf([{ at: [100] }], [{ name: 'b', frames: ['a', 'b'] }]),
  );
  assert.deepEqual(drawn.rectanglesIn(packed(A))[0], [100, 36, 1, 4]);
  assert.deepEqual(drawn.rectanglesIn(packed(PLAIN.colorOf('b'))).at(-1), [105, 32, 1, 4]);
});

test('a tall lane names a function once for bars that touch, and beside a lone bar', () => {
  const labels = ['parse', 'send'].map((name) => ({ name, frames: ['main', name] }));
  const at = [...Array.from({ length: 40 }, (_, i) => 5 * i), 500];
  const tile = tileOf([{ at, label: at.map((ns) => Number(ns >= 100)) }], labels);
  const { texts } = draw(laneOf('stacks'), tile, { heightPx: 12 * SLICE_HEIGHT_PX });
  assert.deepEqual(texts, ['main', 'main', 'parse', 'send', 'send']);
});

test('a dip within one pixel of a plot shows', () => {
  const lane = laneOf('plot', { scales: [{ name: 'a', low: 10, high: 40 }] });
  const drawn = draw(lane, tileOf([{ at: [100], count: [3], high: [40], low: [10], last: [40] }]));
  assert.ok(drawn.rectanglesIn(A).some((rectangle) => String(rectangle) === '100,0,1,30'));
});

test('a plot holds its value as far as the trace is read, on a fixed or automatic scale', () => {
  const tile = tileOf([{ at: [100], high: [50], last: [50] }]);
  const area = (top?: number) =>
    draw(laneOf('plot', { scales: [{ name: 'a', low: 50, high: 50, top }] }), tile).rectanglesIn(
      A,
    )[0];
  assert.deepEqual(
    [area(), area(200), area(10)],
    [
      [100, 0, 800, 40],
      [100, 30, 800, 10],
      [100, 0, 800, 40],
    ],
  );
});

test('a stacked plot paints its total first, in the colours that the instrument names', () => {
  const scales = ['red', 'Green'].map((color) => ({ name: color, color, low: 0, high: 100 }));
  const rows = [25, 100].map((value) => ({ at: [0], high: [value], last: [value] }));
  assert.deepEqual(draw(laneOf('plot', { stacked: true, scales }), tileOf(rows)).fills, [
    { color: LIGHT.named.green, rectangle: [0, 0, 900, 40] },
    { color: LIGHT.named.red, rectangle: [0, 30, 900, 10] },
  ]);
});

test('masks recolour and hide, the first that matches; a search fades the rest', () => {
  const masks = [
    { pattern: 'app:ping', color: '#000000', isHidden: true },
    { pattern: 'app:*', color: '#123456', isHidden: false },
  ];
  const tile = tileOf(
    [{ at: [0, 10, 20], label: [0, 1, 2] }],
    ['app:ping', 'app:hit', 'a'].map((name) => ({ name })),
  );
  const colors = (palette: Palette) =>
    draw(laneOf('marks'), tile, { palette }).fills.map(({ color }) => color);
  assert.deepEqual(colors(new Palette(LIGHT, masks)), ['#123456', A]);
  assert.deepEqual(colors(new Palette(DARK, masks, 'HIT')), ['#123456', DARK.faded]);
});

test('loss crosses every lane, even with its own lane folded and everything masked', () => {
  const [loss, marks] = [laneOf('loss'), laneOf('marks', { id: 2 })];
  const groups = [groupOf(1, 'loss', 'Loss', [loss]), groupOf(2, 'process', 'app', [marks])];
  const recorder = new Recorder();
  drawScene(recorder, {
    view: VIEW,
    heightPx: 600,
    scrollPx: 0,
    tracks: layOut(groups, { moves: [], toggled: ['g1'], filter: '' }),
    lossLanes: [loss],
    tileOf: () => tileOf([{ at: [300], length: [50] }]),
    palette: new Palette(LIGHT, [{ pattern: '*', color: '#000000', isHidden: true }]),
    readToNs: Infinity,
  });
  assert.deepEqual(recorder.rectanglesIn(LIGHT.loss), [[300, 0, 50, 600]]);
});

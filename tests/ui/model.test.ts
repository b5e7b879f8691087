import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Channel, EventClass, Rule } from '../../ui/api/control';
import type { TraceEvent } from '../../ui/api/traces';
import { editOf, formOf } from '../../ui/model/channel_form';
import { layOutFlame } from '../../ui/model/flame';
import { formatBytes, formatDuration, formatInstant, parseSize } from '../../ui/model/format';
import { hitBeside, hitsAt } from '../../ui/model/hit';
import { literalPattern, matchesPattern } from '../../ui/model/pattern';
import type { Column } from '../../ui/api/reports';
import { shownColumns, sortedBy, textOf } from '../../ui/model/report';
import { changesToDrop, isRecorded } from '../../ui/model/rules';
import { tokensOf } from '../../ui/model/syntax';
import { rulerFor } from '../../ui/model/ticks';
import { windowFor } from '../../ui/model/tile';
import { type Arrangement, layOut } from '../../ui/model/tracks';
import { Viewport, confined, lengthOf, zoomed } from '../../ui/model/viewport';
import { EventPages } from '../../ui/state/event_pages';
import { groupOf, laneOf, randomFrom, tileOf } from './support/samples';

const viewOf = (startNs: number, endNs: number, widthPx = 1000) =>
  new Viewport({ startNs, endNs }, widthPx);

/** From 20 ns to a day long, anywhere in a week, on any screen. */
function randomViews(): Viewport[] {
  const random = randomFrom(1);
  return Array.from({ length: 2000 }, () => {
    const startNs = 6e14 ** random();
    return viewOf(startNs, startNs + 20 * 4e12 ** random(), 200 + Math.floor(7000 * random()));
  });
}

test('times and sizes read as people write them', () => {
  assert.deepEqual([0, 999, 1500, 999_600_000, 7.2e12].map(formatDuration), [
    '0 ns',
    '999 ns',
    '1.5 µs',
    '1 s',
    '7,200 s',
  ]);
  assert.deepEqual([7, 1_204_330_018].map(formatInstant), ['0.000 000 007 s', '1.204 330 018 s']);
  assert.deepEqual([0, 0.5, 1023, 1536, -(2 ** 20)].map(formatBytes), [
    '0 B',
    '0.5 B',
    '1023 B',
    '1.5 KiB',
    '-1 MiB',
  ]);
  assert.deepEqual(['4096', ' 512K', '2 MiB', '1.5k', ''].map(parseSize), [
    4096,
    2 ** 19,
    2 ** 21,
    undefined,
    undefined,
  ]);
});

test('a zoom keeps its anchor in place, and stops at a few nanoseconds', () => {
  const view = viewOf(1000, 9000);
  assert.equal(new Viewport(zoomed(view, 0.25, 3000), 1000).toPx(3000), view.toPx(3000));
  assert.equal(lengthOf(zoomed(view, 1e-9, 3000)), 20);
});

test('a view slides back inside the trace, and shrinks only if it must', () => {
  const trace = { startNs: 0, endNs: 1000 };
  assert.deepEqual(confined({ startNs: 900, endNs: 1200 }, trace), { startNs: 700, endNs: 1000 });
  assert.deepEqual(confined({ startNs: -500, endNs: 5000 }, trace), trace);
});

test('any view asks for a window that covers it and that the server accepts', () => {
  for (const view of randomViews()) {
    const { startNs, endNs, cellNs } = windowFor(view);
    assert.ok(startNs <= view.startNs && endNs >= view.endNs);
    assert.ok(Number.isInteger(Math.log2(cellNs)) && cellNs >= 1);
    assert.ok(Math.ceil(endNs / cellNs) - Math.floor(startNs / cellNs) <= 4096);
  }
});

test('any ruler has distinct labels that do not collide', () => {
  for (const view of randomViews()) {
    const { ticks } = rulerFor(view);
    assert.equal(new Set(ticks.map(({ label }) => label)).size, ticks.length);
    ticks.forEach(({ px, label }, i) =>
      assert.ok((ticks[i + 1]?.px ?? Infinity) - px > 6.5 * label.length, label),
    );
  }
});

test('deep in a zoom the ruler counts from a base', () => {
  const { base, ticks } = rulerFor(viewOf(61_204_330_000, 61_204_340_000));
  assert.deepEqual([base, ticks[1]], ['61.204 s', { px: 100, label: '+331 µs' }]);
});

test('patterns match as a regular expression would', () => {
  const random = randomFrom(2);
  const word = (letters: string) =>
    Array.from({ length: random() * 7 }, () => letters.charAt(random() * letters.length)).join('');
  for (let i = 0; i < 5000; i++) {
    const [pattern, text, odd] = [word('ab*'), word('ab'), word('a*\\')];
    assert.equal(
      matchesPattern(pattern, text),
      new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text),
    );
    assert.ok(
      matchesPattern(literalPattern(odd), odd) && !matchesPattern(literalPattern(odd), `${odd}a`),
    );
  }
});

test('lanes can be moved, folded and filtered, but loss cannot be filtered away', () => {
  const lanes = (...names: string[]) =>
    names.map((name) => laneOf('marks', { name, id: name.charCodeAt(0) }));
  const groups = [
    groupOf(1, 'loss', 'Loss', lanes('l')),
    groupOf(2, 'process', 'Shop', lanes('x', 'y')),
    groupOf(3, 'other', 'Rest', lanes('z')),
  ];
  const shown = (arrangement: Partial<Arrangement>) =>
    layOut(groups, { moves: [], toggled: [], filter: '', ...arrangement })
      .map(({ lane, group }) => (lane ?? group).name)
      .join(' ');
  assert.equal(shown({}), 'Loss l Shop x y Rest');
  assert.equal(shown({ toggled: ['g2', 'g3'] }), 'Loss l Shop Rest z');
  assert.equal(
    shown({
      moves: [
        ['g3', 'g1'],
        ['l121', 'l120'],
        ['gone', 'g1'],
      ],
    }),
    'Rest Loss l Shop y x',
  );
  assert.equal(shown({ filter: 'SHOP y' }), 'Loss l Shop y');
  assert.equal(shown({ filter: 'z' }), 'Loss l Rest z');
});

test('the pointer hits the nearest item of its row, within a few pixels', () => {
  const tile = tileOf([
    { at: [100], length: [500] },
    { at: [200, 210], length: [1, 1] },
  ]);
  const hit = (xPx: number, yPx: number) =>
    hitsAt(laneOf('slices'), tile, viewOf(0, 1000), xPx, yPx)[0]?.query;
  assert.deepEqual(hit(207, 5), { lane: 1, row: 0, from: 100, to: 101 });
  assert.deepEqual(hit(207, 25), { lane: 1, row: 1, from: 210, to: 211 });
  assert.equal(hit(300, 25), undefined);
  assert.equal(hitBeside(laneOf('slices'), tile, 100, 1)?.entry.startNs, 200);
  assert.equal(hitBeside(laneOf('slices'), tile, 100, -1), undefined);
});

test('a long item is found behind shorter ones that start later', () => {
  const [row] = tileOf([{ at: [0, 10, 20], length: [900, 1, 1] }]).rows;
  assert.deepEqual(
    [500, 901].map((ns) => row?.firstReaching(ns)),
    [0, 3],
  );
});

test('a flame graph puts the largest first, and a focus takes the whole width', () => {
  const nodes = (
    [
      [-1, 'all', 100],
      [0, 'small', 25],
      [0, 'big', 75],
      [1, 'leaf', 5],
      [2, 'dust', 0.1],
    ] as const
  ).map(([parent, name, total]) => ({ parent, name, total, self: 0 }));
  const boxes = (focus: number) =>
    layOutFlame(nodes, focus, 0.01).map(
      ({ node, depth, left, width }) => `${node.name} ${depth} ${left} ${width}`,
    );
  assert.deepEqual(boxes(0), [
    'all 0 0 1',
    'big 1 0 0.75',
    'small 1 0.75 0.25',
    'leaf 2 0.75 0.05',
  ]);
  assert.deepEqual(boxes(1), ['all 0 0 1', 'small 1 0 1', 'leaf 2 0 0.2']);
});

test('a report shows the columns that tell something, in their units', () => {
  const rows = [
    { name: 'b', tid: 12345, vtid: 12345, pid_ns: 4, errors: 0, total_ns: 1500, slowest: [] },
    { name: 'a', tid: 7, vtid: 7, pid_ns: 4, errors: 0, total_ns: 2e6, slowest: [] },
  ];
  const total: Column = { key: 'total_ns', title: 'Total', type: 'number', unit: 'ns' };
  const tid: Column = { key: 'tid', title: 'TID', type: 'id' };
  const errors: Column = { key: 'errors', title: 'Errors', type: 'number', unit: 'count' };
  const columns: Column[] = [
    { key: 'name', title: 'Name', type: 'text' },
    tid,
    { key: 'vtid', title: 'TID in container', type: 'id', same_as: 'tid' },
    { key: 'pid_ns', type: 'id' },
    errors,
    total,
    { key: 'slowest', title: 'Slowest', type: 'table' },
  ];
  assert.deepEqual(
    shownColumns(columns, rows).map(({ key }) => key),
    ['name', 'tid', 'total_ns'],
  );
  assert.deepEqual(sortedBy(rows, total, false), [rows[1], rows[0]]);
  assert.deepEqual(
    [tid, errors, total, { ...total, unit: 'bytes' as const }].map((column) =>
      textOf(column, 2048),
    ),
    ['2048', '2,048', '2.05 µs', '2 KiB'],
  );
});

const channelWith = (...rules: Partial<Rule>[]): Channel => ({
  name: 'c',
  domain: 'ust',
  enabled: true,
  overwrite: false,
  subbuf_size: 2 ** 19,
  subbuf_count: 64,
  flush_interval_ns: 0,
  rules: rules.map((rule) => ({
    pattern: '*',
    kind: 'tracepoint',
    enabled: true,
    exclusions: [],
    ...rule,
  })),
});
const HIT: EventClass = { name: 'app:hit', kind: 'tracepoint', level: 6, fields: [] };

test('an event is ticked if a rule takes it', () => {
  const takes = (rule: Partial<Rule>) => isRecorded([channelWith(rule)], HIT);
  assert.ok([{}, { pattern: 'app:*' }, { level: 6 }].every(takes));
  assert.ok(
    ![{ enabled: false }, { kind: 'syscall' }, { level: 4 }, { exclusions: ['app:h*'] }].some(
      takes,
    ),
  );
});

test('unticking an event keeps what else its wildcard took, and the filter', () => {
  const channel = channelWith(
    { pattern: 'app:hit' },
    { pattern: 'app:*', filter: 'n > 1' },
    { pattern: 'db:*' },
  );
  const place = { domain: 'ust', channel: 'c' };
  const rule = {
    pattern: 'app:*',
    kind: 'tracepoint',
    enabled: undefined,
    exclusions: ['app:hit'],
    filter: 'n > 1',
  };
  assert.deepEqual(changesToDrop(channel, [HIT]), [
    { verb: 'disable-event', members: { ...place, kind: 'tracepoint', pattern: 'app:hit' } },
    { verb: 'disable-event', members: { ...place, kind: 'tracepoint', pattern: 'app:*' } },
    { verb: 'enable-event', members: { ...place, rule } },
  ]);
});

test("a channel's form sends only what changed, and names what it cannot read", () => {
  const channel = channelWith();
  const edit = (typed: object) => editOf(channel, { ...formOf(channel), ...typed });
  assert.deepEqual(edit({}), { name: 'c', domain: 'ust' });
  assert.deepEqual(edit({ size: '1 M', timer: '0.5' }), {
    ...edit({}),
    subbuf_size: 2 ** 20,
    flush_interval_ns: 5e5,
  });
  assert.throws(() => edit({ count: 'many' }), /Channel c: “many” is not a number of sub-buffers/);
  assert.throws(() => edit({ timer: '-1' }), /“-1”/);
});

test('source keeps its text and its line numbers when it is coloured', () => {
  const lines = tokensOf('/* a\r\n b */ int x = "// \\" if";\n\nreturn; // c');
  assert.deepEqual(
    lines.map((tokens) =>
      tokens.map(({ kind, text }) => (kind ? `<${kind}>${text}` : text)).join(''),
    ),
    [
      '<comment>/* a',
      '<comment> b */ <keyword>int x = <literal>"// \\" if";',
      '',
      '<keyword>return; <comment>// c',
    ],
  );
});

test('the event table forgets distant rows, and finds them again from a slow server', async () => {
  const total = 2550;
  const eventAt = (at: number): TraceEvent => ({ at, name: 'e', fields: [], context: [] });
  const pages = new EventPages(({ cursor = '0', limit }) => {
    const first = Number(cursor);
    const end = Math.min(total, first + Math.min(limit, 37));
    const events = Array.from({ length: end - first }, (_, i) => eventAt(first + i));
    return Promise.resolve({ events, reached: end, next: end < total ? String(end) : undefined });
  });
  const scrollTo = async (row: number) => {
    pages.need(row, row);
    await new Promise(setImmediate);
    return pages.at(row)?.at;
  };
  for (let row = 0; row < total; row += 50) assert.equal(await scrollTo(row), row);
  assert.deepEqual(
    [pages.count.value, pages.isExhausted.value, pages.at(120)],
    [total, true, undefined],
  );
  assert.equal(await scrollTo(120), 120);
});

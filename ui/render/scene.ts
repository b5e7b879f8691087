/** One frame of the lanes: the grid, each track, and what lies over them all. */
import type { Lane } from '../api/traces';
import { rulerFor } from '../model/ticks';
import type { Tile } from '../model/tile';
import { LANE_PADDING_PX, SLICE_HEIGHT_PX, type Track } from '../model/tracks';
import type { TimeRange, Viewport } from '../model/viewport';
import { drawLane, forEachLoss } from './lanes';
import { CHARACTER_PX, type Painter, Rectangles, fill, write } from './painter';
import type { Palette } from './palette';

const LEGEND_LIMIT = 10;

/** What is selected: an item of a lane, or an event that is only known by its time. */
export interface Marker extends TimeRange {
  readonly lane?: number;
  readonly row?: number;
}

export interface Scene {
  readonly view: Viewport;
  readonly heightPx: number;
  readonly scrollPx: number;
  /** Those on screen. */
  readonly tracks: readonly Track[];
  readonly lossLanes: readonly Lane[];
  readonly tileOf: (lane: Lane) => Tile | undefined;
  readonly palette: Palette;
  readonly readToNs: number;
  readonly marker?: Marker;
}

/** The names that the lanes have colours for, each with the colour that its instrument asks for. */
export function namesIn(
  lanes: readonly Lane[],
  tileOf: Scene['tileOf'],
): Map<string, string | undefined> {
  const wishesOf = (lane: Lane): (readonly [string, string?])[] =>
    lane.display === 'plot'
      ? (lane.scales ?? []).map(({ name, color }) => [name, color])
      : [...(tileOf(lane)?.names ?? [])].sort().map((name) => [name]);
  return new Map(lanes.flatMap(wishesOf).map(([name, wish]) => [name, wish]));
}

/** These have a few colours, and seldom the room to spell them. */
const needsLegend = ({ kind, display }: Lane) =>
  kind === 'states' || (kind === 'instrument' && display !== 'stacks');

function drawHeading(painter: Painter, scene: Scene, track: Track): void {
  const { palette, view } = scene;
  const [topPx, heightPx] = [track.topPx - scene.scrollPx, track.heightPx];
  fill(painter, palette.theme.heading, { leftPx: 0, topPx, widthPx: view.widthPx, heightPx });
  fill(painter, palette.theme.line, { leftPx: 0, topPx, widthPx: view.widthPx, heightPx: 1 });
  const lanes = scene.tracks.flatMap(({ group, lane }) => (group === track.group && lane) || []);
  const legend = namesIn(lanes.filter(needsLegend), scene.tileOf);
  let leftPx = 10;
  for (const [name, wish] of legend.size > LEGEND_LIMIT ? [] : legend) {
    const color = palette.colorOf(name, wish);
    if (!color || !name || palette.isQuiet(color)) continue;
    const roomPx = Math.min(24, name.length + 1) * CHARACTER_PX;
    fill(painter, color, { leftPx, topPx: topPx + heightPx / 2 - 4, widthPx: 8, heightPx: 8 });
    write(painter, palette.theme.muted, name, leftPx + 13, topPx + heightPx / 2, roomPx);
    leftPx += roomPx + 22;
  }
}

/** Greys what lies outside `known`, so that "not here yet" never looks like "nothing happened". */
function shadeUnknown(
  painter: Painter,
  scene: Scene,
  known: TimeRange,
  topPx: number,
  heightPx: number,
) {
  const { view, palette } = scene;
  const edges = [
    [0, view.toNearPx(known.startNs)],
    [view.toNearPx(known.endNs), view.widthPx],
  ] as const;
  for (const [leftPx, rightPx] of edges)
    if (rightPx - leftPx >= 1)
      fill(
        painter,
        palette.theme.muted,
        { leftPx, topPx, widthPx: rightPx - leftPx, heightPx },
        0.06,
      );
}

function drawTrack(painter: Painter, scene: Scene, track: Track, lane: Lane): void {
  const { view, palette, readToNs } = scene;
  const trackTopPx = track.topPx - scene.scrollPx;
  if (!track.continues)
    fill(
      painter,
      palette.theme.line,
      { leftPx: 0, topPx: trackTopPx, widthPx: view.widthPx, heightPx: 1 },
      0.6,
    );

  const tile = scene.tileOf(lane);
  const { startNs = 0, endNs = 0 } = tile?.window ?? {};
  shadeUnknown(
    painter,
    scene,
    { startNs, endNs: Math.min(endNs, readToNs) },
    trackTopPx,
    track.heightPx,
  );
  const topPx = trackTopPx + LANE_PADDING_PX + 1;
  const heightPx = Math.min(
    track.heightPx - 2 * LANE_PADDING_PX,
    lane.display === 'slices' ? scene.heightPx - topPx : Infinity,
  );
  if (tile) drawLane(painter, { lane, tile, view, palette, topPx, heightPx, readToNs });
}

/** Any lane may lack events there, so the band crosses them all. */
function drawLossBands(painter: Painter, scene: Scene): void {
  const bands = new Rectangles();
  for (const tile of scene.lossLanes.map(scene.tileOf))
    if (tile)
      forEachLoss(tile, scene.view, (leftPx, widthPx) =>
        bands.add(scene.palette.theme.loss, leftPx, leftPx + widthPx, 0, scene.heightPx),
      );
  painter.globalAlpha = 0.1;
  bands.paint(painter);
  painter.globalAlpha = 1;
}

function drawMarker(painter: Painter, scene: Scene, marker: Marker): void {
  const { view, palette } = scene;
  const startPx = Math.floor(view.toPx(marker.startNs));
  fill(
    painter,
    palette.theme.accent,
    { leftPx: startPx, topPx: 0, widthPx: 1, heightPx: scene.heightPx },
    0.7,
  );
  const track = scene.tracks.find(({ lane }) => lane && lane.id === marker.lane);
  if (!track || marker.endNs < view.startNs || marker.startNs > view.endNs) return;

  const isSlice = track.lane?.display === 'slices';
  const topPx =
    track.topPx - scene.scrollPx + 1 + (isSlice ? (marker.row ?? 0) * SLICE_HEIGHT_PX : 0);
  const heightPx = isSlice ? SLICE_HEIGHT_PX + 3 : track.heightPx;
  const leftPx = Math.floor(view.toNearPx(marker.startNs)) - 2;
  const widthPx = Math.max(8, Math.floor(view.toNearPx(marker.endNs)) + 1 - leftPx);
  painter.fillStyle = palette.theme.text;
  painter.fillRect(leftPx, topPx, widthPx, 2);
  painter.fillRect(leftPx, topPx + heightPx - 2, widthPx, 2);
  painter.fillRect(leftPx, topPx, 2, heightPx);
  painter.fillRect(leftPx + widthPx - 2, topPx, 2, heightPx);
}

export function drawScene(painter: Painter, scene: Scene): void {
  const { view, palette, heightPx } = scene;
  fill(painter, palette.theme.surface, { leftPx: 0, topPx: 0, widthPx: view.widthPx, heightPx });
  painter.fillStyle = palette.theme.grid;
  for (const { px } of rulerFor(view).ticks) painter.fillRect(px, 0, 1, heightPx);
  for (const track of scene.tracks) if (track.lane) drawTrack(painter, scene, track, track.lane);
  if (scene.marker) drawMarker(painter, scene, scene.marker);
  for (const track of scene.tracks) if (!track.lane) drawHeading(painter, scene, track);
  drawLossBands(painter, scene);
}

import type { Label } from '../api/traces';
import { includesText } from '../model/format';
import { matchesPattern } from '../model/pattern';
import { packed } from './painter';
import type { Theme } from './theme';

/** Recolours or hides whatever has a matching name. The first mask that matches counts. */
export interface Mask {
  readonly pattern: string;
  /** As #rrggbb. */
  readonly color: string;
  readonly isHidden: boolean;
}

const CACHE_LIMIT = 20_000;

const CONVENTIONS = new Map([
  ['running', 'green'],
  ['waiting for a cpu', 'orange'],
  ['waiting for a lock', 'red'],
  ['holding up others', 'purple'],
  ['read', 'blue'],
  ['write', 'orange'],
  ['sync', 'purple'],
]);

/** Waiting takes most of most threads' time, and must not outshine their work. */
const WAITING =
  /^(Blocked|Unknown|Idle on a condition|futex|(clock_)?nanosleep|p?poll|p?select6?|epoll_p?wait2?|wait4|waitid|pause|accept4?|rt_sig(suspend|timedwait))$/;

function hash(text: string): number {
  let value = 0x811c9dc5; // FNV-1a
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return Math.imul(value ^ (value >>> 15), 0x85ebca6b) >>> 16; // its low bits alone mix poorly
}

/** Gives each name its colour, the same in every lane, view and run. */
export class Palette {
  private readonly cache = new Map<string, string | null>();

  private readonly stacks = new WeakMap<Label, readonly number[]>();

  constructor(
    readonly theme: Theme,
    private readonly masks: readonly Mask[] = [],
    private readonly search = '',
  ) {}

  /** Before masks and the search. `wish` is the colour that an instrument asks for. */
  plainColorOf(name: string, wish?: string): string {
    const { hues, named, idle, waiting, accent } = this.theme;
    const wanted = wish?.toLowerCase() ?? CONVENTIONS.get(name.toLowerCase());
    if (wanted) return (Object.hasOwn(named, wanted) && named[wanted]) || wanted;
    if (WAITING.test(name)) return name === 'Blocked' ? idle : waiting;
    return hues[hash(name) % hues.length] ?? accent;
  }

  /** Null if a mask hides it. */
  colorOf(name: string, wish?: string): string | null {
    if (wish) return this.choose(name, wish);
    let color = this.cache.get(name);
    if (color === undefined) {
      if (this.cache.size === CACHE_LIMIT) this.cache.clear();
      this.cache.set(name, (color = this.choose(name)));
    }
    return color;
  }

  /** Packed, the outermost first. */
  colorsOfStack(label: Label): readonly number[] {
    let colors = this.stacks.get(label);
    if (!colors) {
      const frames = label.frames?.length ? label.frames : [label.name];
      this.stacks.set(label, (colors = frames.map((name) => packed(this.colorOf(name)))));
    }
    return colors;
  }

  /** Barely darker or lighter than the background. */
  isQuiet(color: string): boolean {
    const { faded, idle, waiting } = this.theme;
    return color === faded || color === idle || color === waiting;
  }

  /** For text on a fill of `color`. */
  inkOn(color: string): string {
    if (this.isQuiet(color)) return this.theme.muted;
    const rgb = parseInt(color.slice(1), 16);
    const brightness = 0.3 * (rgb >> 16) + 0.59 * ((rgb >> 8) & 255) + 0.11 * (rgb & 255);
    return brightness < 115 ? '#ffffff' : '#10151f';
  }

  private choose(name: string, wish?: string): string | null {
    const mask = this.masks.find(({ pattern }) => matchesPattern(pattern, name));
    if (mask?.isHidden) return null;
    if (!includesText(name, this.search)) return this.theme.faded;
    return mask?.color ?? this.plainColorOf(name, wish);
  }
}

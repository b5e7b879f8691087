/**
 * A file as a text area can hold it, and back. A text area has only line feeds and characters, so
 * each line's ending, a byte order mark and bytes that are not UTF-8 are kept apart or escaped.
 */

export interface TextFile {
  readonly text: string;
  /** Of each line but the last, which has none. */
  readonly endings: readonly string[];
  readonly hasByteOrderMark: boolean;
  readonly escapedBytes: number;
}

const BYTE_ORDER_MARK = '\ufeff';

/** A byte is escaped as this private-use character plus its value, which survives the clipboard. */
const ESCAPE_BASE = 0xf700;
const ESCAPES = /([\uf780-\uf7ff])/;

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** The character of UTF-8 that begins there, unless it is malformed or is itself an escape. */
function characterAt(bytes: Uint8Array, at: number): { character: string; size: number } | null {
  const first = bytes[at] ?? 0;
  if (first < 0x80) return { character: String.fromCharCode(first), size: 1 };
  const part = bytes.subarray(at, at + Math.clz32(~first << 24));
  const character = decoder.decode(part);
  const isSound = encoder.encode(character).join() === part.join();
  return isSound && !ESCAPES.test(character) ? { character, size: part.length } : null;
}

export function decodeText(bytes: Uint8Array): TextFile {
  let [all, escapedBytes] = [decoder.decode(bytes), 0];
  if (all.includes('\ufffd') || ESCAPES.test(all)) {
    all = '';
    for (let at = 0; at < bytes.length;) {
      const found = characterAt(bytes, at);
      all += found?.character ?? String.fromCharCode(ESCAPE_BASE + (bytes[at] ?? 0));
      if (!found) escapedBytes++;
      at += found?.size ?? 1;
    }
  }
  const hasByteOrderMark = all.startsWith(BYTE_ORDER_MARK);
  const text = all.slice(Number(hasByteOrderMark)).replace(/\r\n?/g, '\n');
  return { text, endings: all.match(/\r\n?|\n/g) ?? [], hasByteOrderMark, escapedBytes };
}

function placesOf(lines: readonly string[]): Map<string, number[]> {
  const places = new Map<string, number[]>();
  for (const [i, line] of lines.entries()) if (!places.get(line)?.push(i)) places.set(line, [i]);
  return places;
}

/**
 * For each new line, the old one that it was, as in Heckel's diff. Lines that occur once on each
 * side are the same, and so are equal neighbours of those. What lies between them was edited.
 */
function matchLines(old: readonly string[], now: readonly string[]): (number | undefined)[] {
  const origins = Array.from<number | undefined>({ length: now.length });
  const taken = new Set<number>();
  function pair(i: number, origin: number | undefined, mustBeEqual: boolean): void {
    if (origin === undefined || origins[i] !== undefined || taken.has(origin)) return;
    if (old[origin] === undefined || (mustBeEqual && old[origin] !== now[i])) return;
    origins[i] = origin;
    taken.add(origin);
  }
  function extend(step: 1 | -1, mustBeEqual: boolean): void {
    const [first, oldFirst] = step > 0 ? [0, 0] : [now.length - 1, old.length - 1];
    for (let i = first; i >= 0 && i < now.length; i += step) {
      const neighbour = i === first ? oldFirst - step : origins[i - step];
      pair(i, neighbour === undefined ? undefined : neighbour + step, mustBeEqual);
    }
  }
  const [oldPlaces, newPlaces] = [placesOf(old), placesOf(now)];
  for (const [line, [i = 0, ...others]] of newPlaces)
    if (!others.length && oldPlaces.get(line)?.length === 1)
      pair(i, oldPlaces.get(line)?.[0], true);
  extend(1, true);
  extend(-1, true);
  for (const [line, places] of newPlaces) {
    const left = oldPlaces.get(line)?.filter((origin) => !taken.has(origin)) ?? [];
    places.filter((i) => origins[i] === undefined).forEach((i, n) => pair(i, left[n], true));
  }
  extend(1, false);
  return origins;
}

/** Each line keeps the ending that it had. A new one gets that of the line above it. */
export function encodeText(file: TextFile, text: string): Uint8Array<ArrayBuffer> {
  const lines = text.split('\n');
  const origins = matchLines(file.text.split('\n'), lines);
  let all = file.hasByteOrderMark ? BYTE_ORDER_MARK : '';
  let ending = file.endings[0] ?? '\n';
  for (const [i, line] of lines.entries()) {
    const own = file.endings[origins[i] ?? -1] ?? ending;
    // A carriage return and an empty line's line feed would read as one ending.
    if (!i || line || ending !== '\r' || own !== '\n') ending = own;
    all += i < lines.length - 1 ? line + ending : line;
  }
  return Uint8Array.from(
    all
      .split(ESCAPES)
      .flatMap((part, i) => (i % 2 ? part.charCodeAt(0) - ESCAPE_BASE : [...encoder.encode(part)])),
  );
}

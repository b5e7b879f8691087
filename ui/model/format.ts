const TIME_UNITS = [
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
] as const;
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

const whole = new Intl.NumberFormat('en');
const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const formatCount = (count: number | bigint): string => whole.format(count);
export const formatCompact = (value: number): string => compact.format(value);
export const formatValue = (value: number): string =>
  (Math.abs(value) < 100 ? threeDigits : whole).format(value);
export const formatShare = (share: number): string => `${(share * 100).toFixed(1)}%`;

export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

export function timeUnitFor(ns: number): readonly [sizeNs: number, name: string] {
  return TIME_UNITS.find(([sizeNs]) => Math.abs(ns) >= sizeNs) ?? TIME_UNITS[3];
}

export function formatDuration(ns: number): string {
  const [sizeNs, name] = timeUnitFor(ns * 1.0005); // 999.6 ms rounds to 1 s
  return `${threeDigits.format(ns / sizeNs)} ${name}`;
}

/** To the nanosecond, in groups: "1.204 330 018 s". */
export function formatInstant(ns: number): string {
  const digits = String(Math.abs(Math.round(ns))).padStart(10, '0');
  return `${ns < 0 ? '-' : ''}${digits.replace(/(\d{3})(\d{3})(\d{3})$/, '.$1 $2 $3')} s`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(
    BYTE_UNITS.length - 1,
    Math.floor(Math.log2(Math.max(1, Math.abs(bytes))) / 10),
  );
  const value = bytes / 1024 ** power;
  return `${value >= 1000 ? Math.round(value) : threeDigits.format(value)} ${BYTE_UNITS[power]}`;
}

const FORMATS = { ns: formatDuration, bytes: formatBytes, count: formatValue };

export const formatAmount = (unit: keyof typeof FORMATS, amount: number): string =>
  FORMATS[unit](amount);

/** As the command line takes it: "4096", "512k", "2 MiB". Undefined for anything else. */
export function parseSize(text: string): number | undefined {
  const [, digits, unit = ''] = /^\s*(\d+)\s*(?:([kmg])i?)?b?\s*$/i.exec(text) ?? [];
  if (digits === undefined) return undefined;
  return Number(digits) * 1024 ** ['', 'k', 'm', 'g'].indexOf(unit.toLowerCase());
}

export const baseName = (path: string): string => /([^/]+)\/*$/.exec(path)?.[1] ?? path;

export const includesText = (text: string, part: string): boolean =>
  text.toLowerCase().includes(part.trim().toLowerCase());

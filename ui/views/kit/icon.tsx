/** Strokes on a grid of 16. */
const PATHS = {
  play: 'M4.5 2.8v10.4L13 8z',
  pause: 'M5.5 3v10M10.5 3v10',
  stop: 'M4 4h8v8H4z',
  reset: 'M2.8 8.6a5.3 5.3 0 1 0 1.5-4.3L2.5 6M2.5 2.5V6H6',
  refresh: 'M13.2 8.6a5.3 5.3 0 1 1-1.5-4.3L13.5 6M13.5 2.5V6H10',
  fit: 'M1.5 3.5v9M14.5 3.5v9M4 8h8M6 6 4 8l2 2M10 6l2 2-2 2',
  zoomIn: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4 14 14M5 7h4M7 5v4',
  zoomOut: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4 14 14M5 7h4',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4 14 14',
  select: 'M3 2.5v11M13 2.5v11M3 8h10',
  follow: 'M2 8h8.5M7.5 4.5 11 8l-3.5 3.5M13.5 3v10',
  up: 'M8 13V3M4 7l4-4 4 4',
  down: 'M8 3v10M4 9l4 4 4-4',
  left: 'M10 4 6 8l4 4',
  right: 'M6 4l4 4-4 4',
  expand: 'M4 6l4 4 4-4',
  collapse: 'M4 10l4-4 4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  plus: 'M8 3v10M3 8h10',
  check: 'M3 8.5l3.3 3.2L13 4.5',
  more: 'M3 8h.5M7.75 8h.5M12.5 8h.5',
  grip: 'M6 4h.01M10 4h.01M6 8h.01M10 8h.01M6 12h.01M10 12h.01',
  colors: 'M8 1.8C6 4.5 3.5 7 3.5 9.7a4.5 4.5 0 0 0 9 0C12.5 7 10 4.5 8 1.8',
  filter: 'M2 3h12L9.5 8.5V13l-3-1.5v-3z',
  folder: 'M1.8 3.5h4.4l1.5 1.7h6.5v7.6H1.8z',
  file: 'M3.5 1.8H9l3.5 3.5v8.9h-9zM9 1.8v3.5h3.5',
  save: 'M4 2h8v12l-4-3-4 3z',
  trash: 'M2.5 4.2h11M6 4V2.2h4V4M4 4.5l.6 9.3h6.8l.6-9.3',
  camera: 'M1.8 5h3l1-2h4.4l1 2h3v8H1.8zM8 6.7a2 2 0 1 0 0 4 2 2 0 0 0 0-4',
  sliders: 'M2 4.5h12M2 11.5h12M5.5 2.5v4M10.5 9.5v4',
  list: 'M6.5 4H14M6.5 8H14M6.5 12H14M2.5 4h1M2.5 8h1M2.5 12h1',
  timeline: 'M2 4h8M5 8h9M3.5 12h5',
  flask: 'M5.5 2h5M6.5 2v4.2L2.7 13a.7.7 0 0 0 .6 1h9.4a.7.7 0 0 0 .6-1L9.5 6.2V2M4.5 10h7',
  tree: 'M2 2.5h5v3H2zM9 6.8h5v2.7H9zM9 11.3h5V14H9zM4.5 5.5v7.2H9M4.5 8.2H9',
  computer: 'M2 3h12v8H2zM5.5 13.8h5M8 11v2.8',
  server: 'M2 2.8h12v4.4H2zM2 8.8h12v4.4H2zM4.5 5h.3M4.5 11h.3',
  link: 'M6.5 9.5l3-3M7.3 4.7l1-1a2.8 2.8 0 0 1 4 4l-1 1M8.7 11.3l-1 1a2.8 2.8 0 0 1-4-4l1-1',
  download: 'M8 2.5v8M5 7.7l3 3 3-3M2.5 10.5v3h11v-3',
  upload: 'M8 10.5v-8M5 5.3l3-3 3 3M2.5 10.5v3h11v-3',
  chip: 'M4 4h8v8H4zM6.5 1.8V4M9.5 1.8V4M6.5 12v2.2M9.5 12v2.2M1.8 6.5H4M1.8 9.5H4M12 6.5h2.2M12 9.5h2.2',
  terminal: 'M1.8 2.8h12.4v10.4H1.8zM4.5 6l2 2-2 2M8.5 10.2h3',
  record:
    'M8 2.3a5.7 5.7 0 1 0 0 11.4A5.7 5.7 0 0 0 8 2.3M8 6.8a1.2 1.2 0 1 0 0 2.4 1.2 1.2 0 0 0 0-2.4',
  layers: 'M8 2.2 14 5.5 8 8.8 2 5.5zM2 9.5l6 3.3 6-3.3',
  code: 'M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5',
  clock: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 4.8V8l2.3 1.5',
  exchange: 'M2.5 5h11M10.5 2l3 3-3 3M13.5 11h-11M5.5 8l-3 3 3 3',
  chart: 'M2 2.5v11h12M4.5 10.5l3-4 2.3 2L13.5 4',
  lock: 'M3.5 7.2h9v6.6h-9zM5.3 7V5a2.7 2.7 0 0 1 5.4 0v2',
  database: 'M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0',
  cup: 'M2.5 6h9v4.5a3 3 0 0 1-3 3h-3a3 3 0 0 1-3-3zM11.5 7h1a1.8 1.8 0 0 1 0 3.6h-1M5.5 2v2M8.5 2v2',
  pulse: 'M1.5 8.5h3l2-5.5 3 10 2-4.5h3',
  moon: 'M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7',
  sun: 'M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4M8 1.5v1.3M8 13.2v1.3M1.5 8h1.3M13.2 8h1.3M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9',
  keyboard: 'M1.5 4h13v8.5h-13zM4 6.7h.3M6.6 6.7h.3M9.2 6.7h.3M11.8 6.7h.3M5 10h6',
  warning: 'M8 2.2 14.5 13.5h-13zM8 6.5v3.2M8 11.6v.1',
  info: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 7.5V11M8 5.2v.1',
  move: 'M8 2v12M2 8h12M6.3 3.7 8 2l1.7 1.7M6.3 12.3 8 14l1.7-1.7M3.7 6.3 2 8l1.7 1.7M12.3 6.3 14 8l-1.7 1.7',
  flame: 'M2 3h12M2 6.3h8M2 9.6h5.5M2 13h2.5M12.3 6.3H14',
  pointer: 'M3.5 2.5l9.5 5-4.2 1.3L7.5 13z',
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

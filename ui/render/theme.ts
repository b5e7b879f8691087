/** The canvas's colours. Those of the page around it are in styles/base.css. */
export interface Theme {
  readonly surface: string;
  readonly heading: string;
  readonly line: string;
  readonly grid: string;
  readonly text: string;
  readonly muted: string;
  readonly accent: string;
  readonly loss: string;
  /** For what a search does not match. */
  readonly faded: string;
  readonly idle: string;
  readonly waiting: string;
  /** Names are hashed onto these. */
  readonly hues: readonly string[];
  /** The few colours that mean something, and that dtracelets ask for by name. */
  readonly named: Readonly<Partial<Record<string, string>>>;
}

export const LIGHT: Theme = {
  surface: '#ffffff',
  heading: '#f2f4f7',
  line: '#e2e5eb',
  grid: '#f0f2f6',
  text: '#1b2230',
  muted: '#5f6b7e',
  accent: '#2f62e0',
  loss: '#e0323f',
  faded: '#f0f1f4',
  idle: '#edf0f5',
  waiting: '#dde3ed',
  // prettier-ignore
  hues: [
    '#7fa9f5', '#f5b35f', '#6cc9a5', '#b79af0', '#f2917f', '#63c3dd', '#d9c456', '#ee96c3',
    '#97c96b', '#949cf2', '#e0a37a', '#d495e3', '#f0cd84', '#f5a3a8', '#b5cf7a', '#9fc5f2',
  ],
  // prettier-ignore
  named: {
    red: '#e5605e', green: '#43b581', blue: '#5088f0', orange: '#f59e3d', yellow: '#e6c13d',
    purple: '#9d7be8', cyan: '#3db8d1', magenta: '#d96bc0', gray: '#a3adbd', grey: '#a3adbd',
    silver: '#e6eaf1', pink: '#ee96c3', brown: '#b98660', black: '#1b2230', white: '#d5dae3',
  },
};

export const DARK: Theme = {
  surface: '#12151c',
  heading: '#1b202a',
  line: '#282e3b',
  grid: '#1a1e28',
  text: '#e3e7ef',
  muted: '#939db0',
  accent: '#7aa5ff',
  loss: '#ff6670',
  faded: '#1e222c',
  idle: '#1f2430',
  waiting: '#2b3343',
  // prettier-ignore
  hues: [
    '#6b94e0', '#d99c4e', '#54b08d', '#a083da', '#db7d6c', '#4daac4', '#bba843', '#d47fac',
    '#80b056', '#8188de', '#c68c64', '#bb7fcb', '#d1b06b', '#d88c92', '#9cb463', '#84a9d6',
  ],
  named: { ...LIGHT.named, gray: '#69748a', grey: '#69748a', silver: '#272e3c', black: '#4b5468' },
};

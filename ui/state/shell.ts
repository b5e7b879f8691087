/** The frame around the timeline: its theme, and which panes are open. */
import { computed, signal } from '@preact/signals';
import { DARK, LIGHT } from '../render/theme';

export const SIDE_PANES = ['experiment', 'sessions', 'projects'] as const;
export const TABS = [
  'details',
  'events',
  'flame',
  'reports',
  'why',
  'compare',
  'query',
  'source',
  'output',
  'hosts',
] as const;
export type SidePane = (typeof SIDE_PANES)[number];
export type Tab = (typeof TABS)[number];

export const sidePane = signal<SidePane | undefined>(undefined);
export const sideWidthPx = signal(innerWidth < 1200 ? 272 : 300);
/** Undefined while the drawer is shut. */
export const tab = signal<Tab | undefined>(undefined);
export const drawerHeightPx = signal(Math.round(innerHeight * 0.31));

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const chosenTheme = localStorage.getItem('theme');

export const isDark = signal(chosenTheme ? chosenTheme === 'dark' : systemIsDark.matches);
export const theme = computed(() => (isDark.value ? DARK : LIGHT));

systemIsDark.addEventListener('change', ({ matches }) => (isDark.value = matches));
isDark.subscribe((dark) => (document.documentElement.dataset.theme = dark ? 'dark' : 'light'));

export function toggleTheme(): void {
  isDark.value = !isDark.value;
  localStorage.setItem('theme', isDark.value ? 'dark' : 'light');
}

export function toggleSidePane(pane: SidePane): void {
  sidePane.value = sidePane.value === pane ? undefined : pane;
}

import { signal } from '@preact/signals';
import { reasonOf } from './resource';

export interface Notice {
  readonly tone: 'info' | 'error';
  readonly text: string;
}

const INFO_SHOWN_MS = 6000;

export const notices = signal<readonly Notice[]>([]);

export function dismiss(notice: Notice): void {
  notices.value = notices.value.filter((other) => other !== notice);
}

/** Errors stay until they are dismissed. */
export function notify(tone: Notice['tone'], text: string): void {
  const notice = { tone, text };
  notices.value = [...notices.value.filter((other) => other.text !== text).slice(-3), notice];
  if (tone === 'info') setTimeout(() => dismiss(notice), INFO_SHOWN_MS);
}

/** Or a fault in the page would look like a button that does nothing. */
export function reportOwnFaults(): void {
  const report = (fault: unknown) => notify('error', `A fault in the page: ${reasonOf(fault)}`);
  addEventListener('error', ({ error }) => error !== null && report(error));
  addEventListener('unhandledrejection', ({ reason }) => report(reason));
}

/** For an action that has no place of its own to show a failure. */
export function attempt(action: Promise<unknown>): void {
  action.catch((error: unknown) => notify('error', reasonOf(error)));
}

import type { TraceEvent } from '../api/traces';
import { formatDuration } from './format';

export const threadOf = ({ thread, tid }: TraceEvent): string =>
  `${thread ?? ''} ${tid ?? ''}`.trim();

/** Without the id of its stack, which shows as frames. An instrument's durations get a unit. */
export const fieldsOf = ({ fields, stack }: TraceEvent): [name: string, value: string][] =>
  fields
    .filter(({ text }) => text !== stack)
    .map(({ name, title, text }) =>
      title && name.endsWith('_ns') && /^\d{1,13}$/.test(text)
        ? [title.replace(/ \(ns\)$/, ''), formatDuration(Number(text))]
        : [title ?? name, text],
    );

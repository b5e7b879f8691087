import type { Target } from '../api/experiments';
import { baseName } from './format';

export function nameOf(target: Target): string {
  const place = target.host ? ` on ${target.host}` : '';
  if (target.kind === 'process') return `Process ${target.pid}${place}`;
  return baseName(target.kind === 'java' ? target.jar : target.path) + place;
}

/** Roughly as a shell would have it. */
export function commandOf(target: Target): string {
  if (target.kind === 'process') return 'Already running';
  const words =
    target.kind === 'java'
      ? ['java', target.options, target.main_class ? '-cp' : '-jar', target.jar, target.main_class]
      : [target.path];
  return [...words, target.arguments].filter(Boolean).join(' ');
}

import type { Unit } from './reports';
import { type Between, route } from './traces';

export interface DiffRow {
  readonly name: string;
  /** Null on a side that did not record it. */
  readonly base: number | null;
  readonly new: number | null;
  readonly noise: number | null;
  readonly unit: Unit;
  readonly verdict:
    'rose' | 'fell' | 'unchanged' | 'unknown' | 'added' | 'removed' | 'not_recorded';
}

type DiffQuery = Between &
  Readonly<{ kind: string; by?: string; per?: string }> &
  Readonly<{ base: number; base_from?: number; base_to?: number }>;

export const getDiff = route<DiffQuery, { report: DiffRow[]; notes: string[] }>('diff');

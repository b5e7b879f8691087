import { type Between, route } from './traces';

export interface DiffRow {
  readonly name: string;
  readonly base: number;
  readonly new: number;
  readonly noise: number | null;
  readonly unit: 'ns' | 'bytes' | 'count';
  readonly verdict: 'rose' | 'fell' | 'unchanged' | 'unknown' | 'added' | 'removed';
}

type DiffQuery = Between &
  Readonly<{ kind: string; by?: string; per?: string }> &
  Readonly<{ base: number; base_from?: number; base_to?: number }>;

export const getDiff = route<DiffQuery, { report: DiffRow[]; notes: string[] }>('diff');

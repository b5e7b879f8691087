/** The kinds of report that the trace on screen has data for. */
import { computed } from '@preact/signals';
import { type ReportKind, listReports } from '../api/reports';
import { type Resource, LOADING, follow } from './resource';
import { trace, traceId } from './traces';

const known = follow(() => (traceId.value === undefined ? undefined : listReports));
/** As one string, which stays the same while the trace grows. */
const names = computed(() => trace.value?.reports.join() ?? '');

export const offeredReports = computed<Resource<readonly ReportKind[]>>(() => {
  const all = known.value ?? LOADING;
  if (all.kind !== 'ready') return all;
  const wanted = names.value.split(',');
  return { kind: 'ready', value: all.value.reports.filter(({ name }) => wanted.includes(name)) };
});

internal_library(model SOURCES
  binding.c
  calls.c
  cpu_report.c
  distribution.c
  files.c
  glossary.c
  identity.c
  images.c
  kept_event.c
  lifecycle.c
  lttv_filter.c
  model.c
  old_trace.c
  report_scope.c
  sched_report.c
  scheduling.c
  selection.c
  span_binding.c
  span_report.c
  span_rule.c
  spans.c
  stacks.c
  summary.c
  threads.c
  time_range.c
  USES base ctf_reader filter symbols
)

internal_library(model SOURCES
  glossary.c
  selection.c
  span_rule.c
  summary.c
  time_range.c
  USES base ctf_reader filter
)

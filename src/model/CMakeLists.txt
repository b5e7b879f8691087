internal_library(model SOURCES
  glossary.c
  selection.c
  summary.c
  time_range.c
  USES base ctf_reader filter
)

internal_library(compare SOURCES
  check.c
  diff.c
  estimate.c
  limit.c
  metric.c
  noise.c
  run.c
  survey.c
  tally.c
  USES base model m
)

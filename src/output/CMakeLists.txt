internal_library(output SOURCES
  checksum.c
  csv.c
  explain.c
  json.c
  number.c
  pretty.c
  pretty_template.c
  sink.c
  summary_text.c
  time_text.c
  USES base ctf_reader model m
)

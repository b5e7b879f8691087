internal_library(output SOURCES
  annotator.c
  checksum.c
  cpu_output.c
  csv.c
  explain.c
  fields_text.c
  heap_output.c
  instrument_list.c
  io_output.c
  json.c
  lock_output.c
  lttv.c
  number.c
  pretty.c
  pretty_template.c
  report_json.c
  report_parts.c
  report_text.c
  script_text.c
  sink.c
  stack_output.c
  summary_text.c
  table.c
  time_text.c
  USES dlang instruments base ctf_reader model m
)

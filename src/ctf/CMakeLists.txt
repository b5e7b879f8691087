internal_library(ctf_reader SOURCES
  alignment.c
  catalog.c
  clock.c
  ctf2.c
  ctf2_fields.c
  decode.c
  handle.c
  index_file.c
  link.c
  metadata.c
  metadata_file.c
  packet.c
  plan.c
  reader.c
  recording.c
  scalar.c
  stream.c
  stream_packets.c
  tournament.c
  trace.c
  tsdl.c
  tsdl_lexer.c
  tsdl_syntax.c
  tsdl_types.c
  window.c
  USES base PkgConfig::JSON_C m
)

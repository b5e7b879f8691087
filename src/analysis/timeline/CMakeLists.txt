internal_library(timeline SOURCES
  actors.c
  builder.c
  cache.c
  cache_file.c
  definitions.c
  finder.c
  flame.c
  instrument_lanes.c
  lanes.c
  layout.c
  loader.c
  names.c
  queries.c
  scribe.c
  store.c
  track.c
  track_walk.c
  USES base ctf_reader instruments session control model Threads::Threads m
)

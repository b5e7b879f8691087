internal_library(base SOURCES
  alloc.c
  arena.c
  error.c
  map.c
  pattern.c
  text.c
  units.c
  vector.c
)

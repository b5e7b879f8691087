internal_library(base SOURCES
  alloc.c
  arena.c
  error.c
  id_map.c
  map.c
  near_names.c
  pattern.c
  shell.c
  text.c
  units.c
  vector.c
)

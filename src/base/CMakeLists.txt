pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)

internal_library(base SOURCES
  alloc.c
  arena.c
  error.c
  files.c
  id_map.c
  json.c
  late_library.c
  map.c
  near_names.c
  pattern.c
  private_paths.c
  shell.c
  signals.c
  sudo.c
  text.c
  units.c
  vector.c
  xml.c
  USES PkgConfig::EXPAT PkgConfig::JSON_C
)

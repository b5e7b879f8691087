pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)

internal_library(project SOURCES
  experiment.c
  hosts.c
  jar.c
  java_class.c
  projects.c
  runner.c
  saved_files.c
  self.c
  streamed.c
  USES base kernel session control remote Threads::Threads PkgConfig::LIBZIP
)

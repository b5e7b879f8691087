pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)

internal_library(project SOURCES
  experiment.c
  experiment_files.c
  jar.c
  java_class.c
  processes.c
  runner.c
  self.c
  USES base kernel session control Threads::Threads PkgConfig::LIBZIP
)

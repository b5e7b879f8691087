internal_library(project SOURCES hosts.c projects.c saved_files.c streamed.c
  USES base kernel session control remote
)

# Experiments are run only from the page.
if(NOT TRACELIGHT_SMALL)
  pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
  target_sources(project PRIVATE experiment.c jar.c java_class.c runner.c self.c)
  target_link_libraries(project PUBLIC Threads::Threads PkgConfig::LIBZIP)
endif()

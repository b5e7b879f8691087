internal_library(project SOURCES hosts.c projects.c removal.c saved_files.c streamed.c
  USES base kernel session control remote
)

# Experiments are run only from the page.
if(NOT TRACELIGHT_SMALL)
  pkg_check_modules(LIBZIP REQUIRED libzip) # for its headers
  target_sources(project PRIVATE experiment.c jar.c java_class.c runner.c runs.c self.c)
  target_link_libraries(project PUBLIC Threads::Threads)
  target_include_directories(project SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIRS})
endif()

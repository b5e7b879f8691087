find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)

set(lock ${CMAKE_SOURCE_DIR}/package-lock.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lock})
if(${lock} IS_NEWER_THAN ${CMAKE_SOURCE_DIR}/node_modules/.package-lock.json)
  execute_process(COMMAND ${NPM} ci --include=dev --loglevel=error --no-audit --no-fund
                  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.ts *.tsx *.css *.html *.svg)
add_custom_command(OUTPUT page_files.c
                   COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/build.js ${CMAKE_CURRENT_BINARY_DIR}
                   DEPENDS build.js ${lock} ${sources}
                   COMMENT "Bundling the page")
internal_library(page_files ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)

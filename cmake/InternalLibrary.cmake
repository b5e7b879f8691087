# internal_library(NAME SOURCES file... [USES library...])
# One folder of src/ as a static library, which the unit tests and fuzz targets link too.
function(internal_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  set_property(GLOBAL APPEND PROPERTY TRACELIGHT_INTERNAL_LIBRARIES ${name})
endfunction()

# What `record` loads into a program through LD_PRELOAD.
set(preload_dir ${CMAKE_INSTALL_LIBDIR}/tracelight/preload)
set(PRELOAD_DIR ${preload_dir} PARENT_SCOPE)

add_library(functions MODULE functions.c)
set_target_properties(functions PROPERTIES
  PREFIX ""
  C_VISIBILITY_PRESET hidden
  INSTALL_RPATH "$ORIGIN/../.."
)
target_link_libraries(functions PRIVATE tracer)
target_link_options(functions PRIVATE LINKER:-z,now)
install(TARGETS functions DESTINATION ${preload_dir})

# One file per command, so the folder is the list.
file(GLOB sources CONFIGURE_DEPENDS *.c)
get_property(internal_libraries GLOBAL PROPERTY TRACELIGHT_INTERNAL_LIBRARIES)
add_executable(tracelight ${sources})
target_link_libraries(tracelight PRIVATE ${internal_libraries})
install(TARGETS tracelight)

# One file per command, so the folder is the list.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /small/)
if(TRACELIGHT_SMALL)
  list(FILTER sources EXCLUDE REGEX /full/)
  list(APPEND sources small/left_out.c)
  add_compile_definitions(TRACELIGHT_SMALL)
endif()
get_property(internal_libraries GLOBAL PROPERTY INTERNAL_LIBRARIES)
add_executable(tracelight ${sources})
target_link_libraries(tracelight PRIVATE ${internal_libraries})
install(TARGETS tracelight)

# For those who put this folder on PATH, the program answers to the names of the tools it replaces.
set(compat_dir ${CMAKE_INSTALL_LIBEXECDIR}/tracelight/compat)
file(RELATIVE_PATH compat_target /${compat_dir} /${CMAKE_INSTALL_BINDIR}/tracelight)
foreach(link babeltrace2 dtrace lttng lttv)
  install_link(${compat_dir}/${link} ${compat_target})
endforeach()

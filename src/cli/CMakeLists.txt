# The first program, and what the second shares with it.
file(RELATIVE_PATH libexec_from_bin /${CMAKE_INSTALL_BINDIR} /${libexec_dir})

file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "^(full/|query/|main.c)")
add_library(cli STATIC ${sources})
target_compile_definitions(cli PRIVATE LIBEXEC_FROM_BIN="${libexec_from_bin}")
target_link_libraries(cli PUBLIC web_projects print_reports compat_lttng compat_lttv)

add_executable(tracelight main.c)
target_link_libraries(tracelight PRIVATE base cli)
install(TARGETS tracelight)

# For those who put this folder on PATH, the program answers to the names of the tools it replaces.
file(RELATIVE_PATH compat_target /${libexec_dir}/compat /${CMAKE_INSTALL_BINDIR}/tracelight)
foreach(link babeltrace2 dtrace lttng lttv)
  install_link(${libexec_dir}/compat/${link} ${compat_target})
endforeach()

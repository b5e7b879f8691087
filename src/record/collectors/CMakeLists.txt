file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(instruments SOURCES ${sources} USES dlang symbols kernel ctf_writer base)

set(instruments_dir ${CMAKE_INSTALL_DATADIR}/tracelight/instruments)
install(DIRECTORY ${CMAKE_SOURCE_DIR}/instruments/ DESTINATION ${instruments_dir})
# So that the program finds them from the build tree too.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/tracelight)
file(CREATE_LINK ${CMAKE_SOURCE_DIR}/instruments ${CMAKE_BINARY_DIR}/${instruments_dir} SYMBOLIC)

file(RELATIVE_PATH preload_from_bin /${CMAKE_INSTALL_BINDIR} /${PRELOAD_DIR})
file(RELATIVE_PATH instruments_from_bin /${CMAKE_INSTALL_BINDIR} /${instruments_dir})
set_source_files_properties(installed.c PROPERTIES COMPILE_DEFINITIONS
  "PRELOAD_FROM_BIN=\"${preload_from_bin}\";INSTRUMENTS_FROM_BIN=\"${instruments_from_bin}\""
)

# For its headers: the library is loaded when a command needs it.
pkg_check_modules(LIBARCHIVE REQUIRED libarchive)

file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(pack SOURCES ${sources} USES base ctf_reader ctf_writer remote model output)
target_include_directories(pack SYSTEM PRIVATE ${LIBARCHIVE_INCLUDE_DIRS})

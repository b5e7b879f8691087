find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(export SOURCES ${sources} USES base ctf_reader model timeline output ZLIB::ZLIB)

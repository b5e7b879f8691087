file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(trace SOURCES ${sources} USES base ctf_reader)

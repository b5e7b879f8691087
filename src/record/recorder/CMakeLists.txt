file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(session SOURCES ${sources} USES ctf_writer filter instruments kernel ring trace Threads::Threads)

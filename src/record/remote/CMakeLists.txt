pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(remote SOURCES ${sources} USES control ctf_reader PkgConfig::ZSTD Threads::Threads m)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_library(LIBIBERTY iberty REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(symbols SOURCES ${sources} USES base ring PkgConfig::LIBDW ${LIBIBERTY} Threads::Threads)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
find_library(LIBIBERTY iberty REQUIRED)
internal_library(symbols SOURCES binary.c demangle.c USES base PkgConfig::LIBDW ${LIBIBERTY})

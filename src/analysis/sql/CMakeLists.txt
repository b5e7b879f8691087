pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38)

file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(sql SOURCES ${sources} USES base ctf_reader model output PkgConfig::SQLITE)

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)

# Routes come in files of their own, so the folder is the list.
file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(web SOURCES ${sources}
  USES control project timeline output sql page_files PkgConfig::MICROHTTPD
)

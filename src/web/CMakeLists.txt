# For its headers: the library is loaded when a command needs it.
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd)

# Routes come in files of their own, so the folder is the list.
file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(web SOURCES ${sources}
  USES control project timeline output sql page_files
)
target_include_directories(web SYSTEM PUBLIC ${MICROHTTPD_INCLUDE_DIRS})

# For its headers: the library is loaded when a command needs it.
pkg_check_modules(CURL REQUIRED libcurl>=7.84)

file(GLOB sources CONFIGURE_DEPENDS *.c)
internal_library(fleet SOURCES ${sources} USES base ctf_reader model output remote sql PkgConfig::JSON_C Threads::Threads)
target_include_directories(fleet SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)

bpf_object(bpf/runtime.bpf.c run/loader.c)
file(GLOB sources CONFIGURE_DEPENDS *.c builtins/*.c providers/*.c returns/*.c run/*.c syntax/*.c)
internal_library(dlang SOURCES ${sources} USES bpfgen kernel symbols PkgConfig::LIBELF PkgConfig::CAPSTONE)

pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf)
internal_library(bpfgen SOURCES assembler.c linker.c USES base PkgConfig::LIBBPF)

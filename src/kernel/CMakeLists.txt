pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(LIBTRACEEVENT REQUIRED IMPORTED_TARGET libtraceevent)
find_program(CLANG clang REQUIRED)

set(bpf_object ${CMAKE_CURRENT_BINARY_DIR}/programs.bpf.o)
add_custom_command(OUTPUT ${bpf_object}
  COMMAND ${CLANG} @${CMAKE_CURRENT_SOURCE_DIR}/bpf/compile_flags.txt -O2 -g
          -I${CMAKE_SOURCE_DIR}/src -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -ffile-prefix-map=${CMAKE_SOURCE_DIR}=. -fdebug-compilation-dir=.
          -MD -MF ${bpf_object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/programs.bpf.c -o ${bpf_object}
  DEPENDS bpf/programs.bpf.c bpf/compile_flags.txt
  DEPFILE ${bpf_object}.d
)
set_source_files_properties(probes.c PROPERTIES
  OBJECT_DEPENDS ${bpf_object}
  COMPILE_DEFINITIONS BPF_OBJECT_PATH="${bpf_object}"
)

internal_library(kernel
  SOURCES
    attachment.c
    builtin_events.c
    counters.c
    events.c
    late_strings.c
    listing.c
    machine.c
    perf_feed.c
    probes.c
    proc.c
    syscall_table.c
    tasks.c
    tracefs.c
    tracepoint_format.c
  USES ring PkgConfig::LIBBPF PkgConfig::LIBTRACEEVENT
)

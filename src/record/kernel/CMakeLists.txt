pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(LIBTRACEEVENT REQUIRED IMPORTED_TARGET libtraceevent)

bpf_object(bpf/programs.bpf.c probes.c)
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
    type_digest.c
    unseen_io.c
  USES ring PkgConfig::LIBBPF PkgConfig::LIBTRACEEVENT
)

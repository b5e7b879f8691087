# run.c needs only libc and base/pattern.c, so the tracer library can compile it in.
internal_library(filter SOURCES compile.c run.c USES base)

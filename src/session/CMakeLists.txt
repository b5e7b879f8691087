internal_library(session
  SOURCES
    catalog_read.c
    contexts.c
    drain.c
    folder.c
    hub_files.c
    kernel_domain.c
    plan.c
    process_tree.c
    recorder.c
    run.c
    settings.c
    user_domain.c
  USES ctf_writer kernel ring
)

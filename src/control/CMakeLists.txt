pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)

internal_library(control
  SOURCES
    channels.c
    checkpoint.c
    client.c
    control.c
    daemon.c
    finished.c
    life_cycle.c
    message.c
    providers.c
    rotation.c
    rules.c
    saved_names.c
    saved_read.c
    saved_write.c
    session.c
    snapshots.c
    state_folder.c
    trackers.c
    triggers.c
    xml.c
  USES session filter PkgConfig::JSON_C PkgConfig::EXPAT
)

internal_library(ring
  SOURCES catalog.c hub.c reader.c tick_map.c writer.c
  USES base
)

internal_library(ring
  SOURCES catalog.c channel.c geometry.c hub.c objects.c reader.c region.c tick_map.c ticks.c tray.c writer.c
  USES base
)

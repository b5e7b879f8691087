internal_library(ring
  SOURCES allowance.c catalog.c channel.c exec_log.c geometry.c hub.c objects.c reader.c region.c
          slots.c tick_map.c ticks.c tray.c writer.c
  USES base
)

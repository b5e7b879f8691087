internal_library(ctf_writer
  SOURCES ${CMAKE_CURRENT_LIST_DIR}/schema.c ${CMAKE_CURRENT_LIST_DIR}/writer.c
          ${CMAKE_CURRENT_LIST_DIR}/writer_stream.c
  USES base
)

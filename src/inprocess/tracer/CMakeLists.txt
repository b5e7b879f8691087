# The library inside applications. It links libc alone, so it compiles its own copies of the few
# files that it shares with the recorder.
add_library(tracer_objects OBJECT
  ancestry.c
  attachment.c
  builtin.c
  emit.c
  event.c
  filtering.c
  libraries.c
  linkage.c
  mapping.c
  process.c
  thread.c
  tracking.c
  wrappers.c
  ../../base/os/clock.c
  ../../base/pattern.c
  ../filter/evaluate.c
  ../ring/map_budget.c
  ../ring/catalog.c
  ../ring/channel.c
  ../ring/geometry.c
  ../ring/hub.c
  ../ring/objects.c
  ../ring/region.c
  ../ring/writer.c
)
set_target_properties(tracer_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  C_VISIBILITY_PRESET hidden
)
target_compile_options(tracer_objects PRIVATE -fno-semantic-interposition -fno-plt ${ARCH_TRACER_FLAGS})

add_library(tracer SHARED $<TARGET_OBJECTS:tracer_objects> id_wrappers.c)
set_target_properties(tracer PROPERTIES OUTPUT_NAME tracelight VERSION ${PROJECT_VERSION} SOVERSION 0)
# It stays loaded after its last user goes, and no signal handler meets the lazy binder.
target_link_options(tracer PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,nodelete,-z,now
)
set_target_properties(tracer PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# One object with its private names made local, so that they cannot clash with a program's.
add_custom_command(OUTPUT tracelight.o
  COMMAND ${CMAKE_LINKER} -r -o tracelight.o $<TARGET_OBJECTS:tracer_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden tracelight.o
  DEPENDS tracer_objects $<TARGET_OBJECTS:tracer_objects>
  COMMAND_EXPAND_LISTS
)
add_library(tracer_static STATIC tracelight.o)
set_target_properties(tracer_static PROPERTIES OUTPUT_NAME tracelight LINKER_LANGUAGE C)

include(install.cmake)

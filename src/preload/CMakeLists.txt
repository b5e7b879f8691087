# What `record` loads into a program through LD_PRELOAD.
set(preload_dir ${CMAKE_INSTALL_LIBDIR}/tracelight/preload)
set(PRELOAD_DIR ${preload_dir} PARENT_SCOPE)

function(preloaded name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    C_VISIBILITY_PRESET hidden
    INSTALL_RPATH "$ORIGIN/../.."
  )
  target_link_libraries(${name} PRIVATE tracer)
  target_link_options(${name} PRIVATE LINKER:-z,now)
  install(TARGETS ${name} DESTINATION ${preload_dir})
endfunction()

# Its copy of libgcc's unwinder is private, so the program's exceptions are left alone.
function(instrument_helper name)
  preloaded(${name} helper.c next.c places.c unwind.c ../ring/objects.c ../ring/ticks.c ${ARGN})
  target_compile_definitions(${name} PRIVATE HELPER=${name})
  target_compile_options(${name} PRIVATE -fno-plt)
  target_link_options(${name} PRIVATE -static-libgcc
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

preloaded(functions functions.c)
instrument_helper(heap heap.c heap_usage.c)
instrument_helper(locks locks.c)

# These two leave samples in a tray, and need no tracer.
function(sampler name)
  add_library(${name} MODULE ${ARGN} ../ring/tray.c ../ring/region.c ../ring/ticks.c)
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
  target_link_options(${name} PRIVATE LINKER:-z,now LINKER:-z,start-stop-visibility=hidden)
  install(TARGETS ${name} DESTINATION ${preload_dir})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  sampler(timer timer.c timer_mappings.c next.c)
endif()

file(GLOB jdk_headers /usr/lib/jvm/*/include)
find_path(JVMTI_DIR jvmti.h HINTS $ENV{JAVA_HOME}/include ${jdk_headers})
if(JVMTI_DIR)
  sampler(java java.c java_frames.c)
  target_include_directories(java SYSTEM PRIVATE ${JVMTI_DIR} ${JVMTI_DIR}/linux)
else()
  message(WARNING "No JDK was found, so java-ticker will be unavailable")
endif()

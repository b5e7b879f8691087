# What `record` loads into a program through LD_PRELOAD.

function(helper name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
  target_compile_definitions(${name} PRIVATE HELPER=${name})
  # Some wrappers must end in a jump, and take NULL where the C library's headers say otherwise.
  target_compile_options(${name} PRIVATE -O2 -fno-plt -fno-delete-null-pointer-checks
    $<IF:$<C_COMPILER_ID:Clang>,-Wno-pointer-bool-conversion,-Wno-nonnull-compare>)
  target_link_options(${name} PRIVATE
    LINKER:-z,now,-Bsymbolic-functions,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  install(TARGETS ${name} DESTINATION ${preload_dir})
endfunction()

# A 32-bit program cannot load a helper, so it is given an empty library. See preload_helper().
if(ARCH_32_BIT_PLATFORMS)
  add_custom_command(OUTPUT empty32.so
    COMMAND ${CMAKE_C_COMPILER} ${ARCH_32_BIT_FLAG} -shared -nostdlib -s -Wl,-z,noexecstack -o empty32.so
            -x c /dev/null)
  add_custom_target(empty32 ALL DEPENDS empty32.so)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/empty32.so DESTINATION ${preload_dir})
endif()

function(preloaded name)
  helper(${name} ${ARGN})
  install_link(${preload_dir}/${name}-before-libasan.so ${name}.so)
  foreach(platform ${ARCH_PLATFORMS})
    install_link(${preload_dir}/${platform}/${name}-before-libasan.so ../${name}.so)
  endforeach()
  foreach(platform ${ARCH_32_BIT_PLATFORMS})
    install_link(${preload_dir}/${platform}/${name}-before-libasan.so ../empty32.so)
  endforeach()
endfunction()

set(starting exec/exec_notes.c loaded.c next.c exec/sandbox.c exec/seccomp_filter.c
             ../ring/map_budget.c ../ring/slots/exec_log.c ../ring/objects.c ../ring/slots/slots.c
             ../../base/os/clock.c)
set(following ${starting} exec/exec.c exec/system_calls.c)

function(with_tracer name)
  preloaded(${name} ${following} redirect.c side_stack.c thread_names.c ${ARGN})
  # The origin is the folder of the link through which it was loaded.
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/../../..;$ORIGIN/../..")
  target_link_libraries(${name} PRIVATE tracer)
endfunction()

# Its copy of libgcc's unwinder is private, so the program's exceptions are left alone.
function(instrument_helper name)
  with_tracer(${name} stacks/frame_rule.c helper.c stacks/places.c stacks/readable.c stacks/unwind.c ${ARGN})
  target_link_options(${name} PRIVATE -static-libgcc)
endfunction()

with_tracer(functions functions.c)
instrument_helper(heap heap/heap.c heap/heap_children.c heap/heap_usage.c)
instrument_helper(locks locks/locks.c locks/locks_unseen.c)

# These two leave samples in a sample buffer, and need no tracer.
set(sampling ../ring/region.c ../ring/slots/sample_buffer.c)
if(ARCH_HAS_PROBES)
  preloaded(timer ${following} ${sampling} stacks/readable.c timer/timer.c timer/timer_objects.c timer/timer_sample.c
            timer/timer_signal.c timer/timer_string.c)
endif()

file(GLOB jdk_headers /usr/lib/jvm/*/include)
find_path(JVMTI_DIR jvmti.h HINTS $ENV{JAVA_HOME}/include ${jdk_headers})
if(JVMTI_DIR)
  helper(java ${starting} ${sampling} java/java.c java/java_frames.c)
  target_include_directories(java SYSTEM PRIVATE ${JVMTI_DIR} ${JVMTI_DIR}/linux)
else()
  message(WARNING "No JDK was found, so java-ticker will be unavailable")
endif()

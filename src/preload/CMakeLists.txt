# What `record` loads into a program through LD_PRELOAD.
set(preload_dir ${CMAKE_INSTALL_LIBDIR}/tracelight/preload)
set(PRELOAD_DIR ${preload_dir} PARENT_SCOPE)

add_library(functions MODULE functions.c)
set_target_properties(functions PROPERTIES
  PREFIX ""
  C_VISIBILITY_PRESET hidden
  INSTALL_RPATH "$ORIGIN/../.."
)
target_link_libraries(functions PRIVATE tracer)
target_link_options(functions PRIVATE LINKER:-z,now)
install(TARGETS functions DESTINATION ${preload_dir})

# These two leave samples in a tray, and need no tracer.
function(sampler name)
  add_library(${name} MODULE ${ARGN} ../ring/tray.c ../ring/region.c)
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

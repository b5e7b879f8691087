# bpf_object(SOURCE USER)
# Compile SOURCE for BPF, and give the C file USER its path for EMBED_BPF_OBJECT. That of
# programs.bpf.c is PROGRAMS_PATH.
find_program(CLANG clang REQUIRED)
# For BPF, clang does not look in the folder where Debian keeps each CPU's kernel headers.
find_path(KERNEL_ASM_DIR asm/types.h REQUIRED)

function(bpf_object source user)
  get_filename_component(name ${source} NAME_WLE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CLANG} @${ARCH_BPF_FLAGS} -O2 -g $<$<BOOL:${TRACELIGHT_WERROR}>:-Werror>
            -I${CMAKE_SOURCE_DIR}/src -idirafter ${LIBBPF_INCLUDEDIR} -idirafter ${KERNEL_ASM_DIR}
            -ffile-prefix-map=${CMAKE_SOURCE_DIR}=. -fdebug-compilation-dir=.
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source} ${ARCH_BPF_FLAGS}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS
  )
  get_filename_component(stem ${source} NAME_WE)
  string(TOUPPER ${stem} stem)
  set_property(SOURCE ${user} APPEND PROPERTY OBJECT_DEPENDS ${object})
  set_property(SOURCE ${user} APPEND PROPERTY COMPILE_DEFINITIONS ${stem}_PATH="${object}")
endfunction()

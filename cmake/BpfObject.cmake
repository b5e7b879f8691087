# bpf_object(SOURCE USER)
# Compile SOURCE for BPF, and give the C file USER its path as BPF_OBJECT_PATH, for EMBED_BPF_OBJECT.
find_program(CLANG clang REQUIRED)

function(bpf_object source user)
  get_filename_component(name ${source} NAME_WLE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CLANG} @${ARCH_BPF_FLAGS} -O2 -g
            -I${CMAKE_SOURCE_DIR}/src -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -ffile-prefix-map=${CMAKE_SOURCE_DIR}=. -fdebug-compilation-dir=.
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source} ${ARCH_BPF_FLAGS}
    DEPFILE ${object}.d
  )
  set_source_files_properties(${user} PROPERTIES
    OBJECT_DEPENDS ${object}
    COMPILE_DEFINITIONS BPF_OBJECT_PATH="${object}"
  )
endfunction()

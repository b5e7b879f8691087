pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Every test_*.c is a test program, and every file in fuzz/ a libFuzzer target.
get_property(internal_libraries GLOBAL PROPERTY INTERNAL_LIBRARIES)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS test_*.c)
if(NOT ARCH_HAS_PROBES)
  list(FILTER unit_tests EXCLUDE REGEX "/test_(kernel_source|operand|script_events|stacks).c$")
endif()
if(CMAKE_CROSSCOMPILING_EMULATOR)
  add_compile_definitions(UNDER_QEMU_USER)
endif()
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE ${internal_libraries} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

if(TRACELIGHT_SANITIZE)
  file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.c)
  foreach(source ${fuzz_targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} ${source})
    target_compile_options(fuzz_${name} PRIVATE -Wno-missing-prototypes)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${name} PRIVATE ${internal_libraries})
    # New inputs go to the first folder, so the seeds stay as committed.
    set(corpus ${CMAKE_BINARY_DIR}/corpus/${name})
    file(MAKE_DIRECTORY ${corpus})
    file(GLOB seeds LIST_DIRECTORIES true fuzz/seeds/${name})
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=10000 -max_total_time=4 -timeout=30
                                       ${corpus} ${seeds})
    # That run always has the same random seed. This one searches from a new one, which it prints.
    add_test(NAME fuzz_${name}_search CONFIGURATIONS full
             COMMAND fuzz_${name} -max_total_time=10 -timeout=30 ${corpus} ${seeds})
  endforeach()
endif()

# The second program: see ../second_program.h.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tracelight-full ${sources})
target_link_libraries(tracelight-full PRIVATE cli web analysis_export analysis_fleet analysis_pack
                                              PkgConfig::LIBEDIT)
set_target_properties(tracelight-full PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${libexec_dir})
install(TARGETS tracelight-full DESTINATION ${libexec_dir})

# The library, and all that a program needs to build against it.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)

# What stands in for LTTng goes in folders of its own, so the two can be installed side by side.
set(compat_libdir ${CMAKE_INSTALL_LIBDIR}/tracelight/compat)
set(compat_includedir ${CMAKE_INSTALL_INCLUDEDIR}/tracelight/compat)

install(TARGETS tracer tracer_static EXPORT Tracelight
        LIBRARY COMPONENT library NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${compat_includedir})
install(DIRECTORY ${CMAKE_SOURCE_DIR}/include/tracelight TYPE INCLUDE)
install(DIRECTORY ${CMAKE_SOURCE_DIR}/include/lttng ${CMAKE_SOURCE_DIR}/include/ltt
        DESTINATION ${compat_includedir})
install_link(${compat_includedir}/tracelight/detail ../../detail)
install_link(${compat_libdir}/liblttng-ust.so ../../libtracelight.so)
install_link(${compat_libdir}/liblttng-ust.a ../../libtracelight.a)
install_link(${compat_libdir}/libtracelight.so.0 ../../libtracelight.so.0)

# For find_package(Tracelight)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tracelight)
set_target_properties(tracer PROPERTIES EXPORT_NAME tracelight)
set_target_properties(tracer_static PROPERTIES EXPORT_NAME tracelight_static)
install(EXPORT Tracelight NAMESPACE Tracelight:: FILE TracelightConfig.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(TracelightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TracelightConfigVersion.cmake DESTINATION ${cmake_dir})

# For pkg-config. Anywhere but in /usr, programs must be told where the library is.
if(NOT CMAKE_INSTALL_PREFIX STREQUAL /usr)
  set(run_path "-Wl,-rpath,\${libdir} ")
endif()
file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
configure_file(tracelight.pc.in tracelight.pc @ONLY)
configure_file(lttng-ust.pc.in lttng-ust.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tracelight.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lttng-ust.pc DESTINATION ${compat_libdir}/pkgconfig)

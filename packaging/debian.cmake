# One Debian package for each of the components that install() names.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Tracelight authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tracer for programs and the Linux kernel")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_BINARY_DIR}/src/inprocess/tracer)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/compress_pages.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

function(debian_package component name section description)
  string(TOUPPER CPACK_DEBIAN_${component} prefix)
  set(${prefix}_PACKAGE_NAME ${name} PARENT_SCOPE)
  set(${prefix}_PACKAGE_SECTION ${section} PARENT_SCOPE)
  set(${prefix}_DESCRIPTION "${description}" PARENT_SCOPE)
  install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${name} RENAME copyright
          COMPONENT ${component})
endfunction()

set(same_library "libtracelight0 (= ${PROJECT_VERSION})")

debian_package(program tracelight devel
  "Records tracepoints, system calls and kernel events into a CTF trace, and\nshows that as text, reports, SQL or a timeline.")
# The program loads Capstone when it needs it, so dpkg-shlibdeps does not see that one.
string(REGEX MATCH "^[0-9]+" capstone_major ${CAPSTONE_VERSION})
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS "${same_library}, libcapstone${capstone_major}")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS openssh-client)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS "bash-completion, cpp, libtracelight-dev, xdg-utils")

debian_package(library libtracelight0 libs "The library that programs with tracepoints link.")
# CPack would write these for the preloaded helpers too.
set(control ${CMAKE_CURRENT_BINARY_DIR}/control)
file(WRITE ${control}/shlibs "libtracelight 0 libtracelight0 (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

debian_package(development libtracelight-dev libdevel
  "Headers and the static library, for Tracelight's API and LTTng-UST's.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "${same_library}, libc6-dev | libc-dev")

include(CPack)

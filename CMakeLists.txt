cmake_minimum_required(VERSION 3.21)
project(tracelight VERSION 0.1.0 LANGUAGES C CXX)

option(TRACELIGHT_SANITIZE "Build with ASan and UBSan, and build the fuzz targets (clang)" OFF)
option(TRACELIGHT_SANITIZE_THREADS "Build the program, but not what others load, with TSan" OFF)
option(TRACELIGHT_SMALL "For small targets: no UI, SQL, exporters or unit tests" OFF)
option(TRACELIGHT_WERROR "Treat warnings as errors" OFF)
option(TRACELIGHT_TESTS "Build the unit tests" ON)
option(TRACELIGHT_LIBRARY_ONLY "Build only what programs link, which needs nothing but libc" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
# Assertions stay on in the shipped build.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
# The same folder on every system, so that the manual's paths hold, unless a packager names another.
if(NOT DEFINED CMAKE_INSTALL_LIBDIR)
  set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Libraries, below the prefix")
endif()
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
include(GNUInstallDirs)
include(cmake/InstallLink.cmake)
include(cmake/Component.cmake)
include(src/arch/${CMAKE_SYSTEM_PROCESSOR}/arch.cmake)

add_compile_options(-Wall -Wextra $<$<BOOL:${TRACELIGHT_WERROR}>:-Werror> -Wshadow -Wvla
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    -ffile-prefix-map=${CMAKE_SOURCE_DIR}=.)
add_compile_definitions(_GNU_SOURCE TRACELIGHT_VERSION="${PROJECT_VERSION}")
include_directories(src include)

if(TRACELIGHT_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

if(TRACELIGHT_LIBRARY_ONLY)
  add_subdirectory(src/inprocess/tracer)
  return()
endif()

include(cmake/OldestGlibc.cmake)
include(cmake/BpfObject.cmake)
find_package(PkgConfig REQUIRED)
if(NOT TRACELIGHT_SMALL)
  add_subdirectory(ui)
endif()
add_subdirectory(src)

if(NOT TRACELIGHT_SANITIZE)
  add_subdirectory(packaging)
endif()

if(TRACELIGHT_TESTS AND NOT TRACELIGHT_SMALL)
  enable_testing()
  add_subdirectory(tests)
endif()

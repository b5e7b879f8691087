# A user's project, built against an installed Tracelight.
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(Tracelight 0.1 REQUIRED)

add_compile_definitions(_GNU_SOURCE)
include_directories(../..)
add_executable(shared ../../count.c ../../provider.c)
target_link_libraries(shared PRIVATE Tracelight::tracelight)
add_executable(static ../../count.c ../../provider.c)
target_link_libraries(static PRIVATE Tracelight::tracelight_static)

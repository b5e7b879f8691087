# The program calls arc4random, fsopen and pidfd_open, which came in glibc 2.36, and the preloaded
# helpers rely on glibc's loader. Another C library would fail later, and less clearly.
include(CheckCSourceCompiles)
check_c_source_compiles([[
  #include <features.h>
  #if !__GLIBC_PREREQ(2, 36)
  #error
  #endif
  int main(void) { return 0; }
]] HAS_GLIBC_2_36)
if(NOT HAS_GLIBC_2_36)
  unset(HAS_GLIBC_2_36 CACHE)
  message(FATAL_ERROR "Tracelight needs glibc 2.36 or later, which Debian 12, Ubuntu 24.04 and "
                      "Fedora 37 have. ${CMAKE_C_COMPILER} has an older one, or another C library.")
endif()

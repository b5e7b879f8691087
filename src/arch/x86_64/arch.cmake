# How to build for x86-64.

# What glibc's loader may put for $PLATFORM: in our own programs, and in 32-bit ones.
set(ARCH_PLATFORMS x86_64 haswell xeon_phi)
set(ARCH_32_BIT_PLATFORMS i586 i686)
set(ARCH_32_BIT_FLAG -m32)

# Skylake and its kin decode a jump that crosses 32 bytes afresh each time: 5 ns for each event.
set(ARCH_TRACER_FLAGS "$<$<C_COMPILER_ID:GNU>:-Wa$<COMMA>>-mbranches-within-32B-boundaries")

# Without this, a prefetch for writing is one for reading. Older CPUs take the instruction as a no-op.
set(ARCH_FLAGS -mprfchw)

set(ARCH_BPF_FLAGS ${CMAKE_CURRENT_LIST_DIR}/bpf_flags.txt)
set(ARCH_HAS_PROBES ON)

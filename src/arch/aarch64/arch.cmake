# How to build for aarch64. x86_64/arch.cmake shows what else can be set.
set(ARCH_PLATFORMS aarch64)

# The program embeds its BPF objects on every CPU, but never loads them without ARCH_HAS_PROBES.
set(ARCH_BPF_FLAGS ${CMAKE_CURRENT_LIST_DIR}/../x86_64/bpf_flags.txt)

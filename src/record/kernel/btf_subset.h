/*
 * Makes a small copy of the kernel's type information (BTF), with only the types that our programs
 * use. libbpf fits a program to the kernel by searching all its 140,000 types for each structure
 * that the program names, which was half the time of starting. One search here leaves it a few
 * hundred.
 */
#pragma once

#include "base/error.h"

#include <bpf/btf.h>

DEFINE_AUTO(btf__free, struct btf *)

/** Write BTF with the structures of `all` that `wanted` names, and what they hold by value. */
struct error *btf_subset_write(const struct btf *all, const struct btf *wanted, int fd);

/*
 * The kernel's description of its own types (BTF): 6 MB, of which we need a few hundred. libbpf
 * would copy and parse it all for each object that it loads, and search it for each structure that
 * a program names, which was over a quarter of the time of starting. Here one walk indexes it where
 * it lies, and libbpf is given a small copy with only the types that our programs use.
 */
#pragma once

#include "base/error.h"

#include <bpf/btf.h>
#include <stdint.h>

struct kernel_types;

struct error *kernel_types_open(struct kernel_types **out);

/** Over bytes that must outlive it, at a multiple of 4. */
struct error *kernel_types_over(const void *bytes, size_t size, struct kernel_types **out);

void kernel_types_close(struct kernel_types *types);
DEFINE_AUTO(kernel_types_close, struct kernel_types *)

/** The id of the type of this name and BTF_KIND, or 0 if there is none. */
uint32_t kernel_types_find(const struct kernel_types *types, int kind, const char *name);

bool kernel_types_has_member(const struct kernel_types *types, const char *structure,
			     const char *name);

/** Where a variable lies in each CPU's area, or -1 if there is no such variable. */
int64_t kernel_types_per_cpu_offset(const struct kernel_types *types, const char *name);

/** Write BTF with the structures that `wanted` names, and what they hold by value. */
struct error *kernel_types_write_subset(const struct kernel_types *types, const struct btf *wanted,
					int fd);

/*
 * Loads an object's programs on several cores. The kernel's verifier takes a millisecond or two for
 * each, and libbpf would wait for one after another.
 *
 * So a section's handler takes each program as libbpf is about to load it, queues it for a thread,
 * and leaves libbpf an empty one. In the end the real program takes over the empty one's
 * descriptor. The handlers also look up what a program attaches to, which spares libbpf from
 * reading the kernel's types. Programs of other sections are left to libbpf.
 */
#pragma once

#include "base/text.h"
#include "record/kernel/load/kernel_types.h"

#define VERIFIER_REFUSED "the verifier refused the program"

struct bpf_object;
struct bpf_prog_load_opts;
struct bpf_program;

/** Put generated code into a program that is about to be loaded. Returns 0 or a negative errno. */
typedef int program_link_fn(void *context, struct bpf_program *program,
			    struct bpf_prog_load_opts *options);

struct load_request {
	const struct kernel_types *types;
	program_link_fn *link; /* for the sections whose names begin with "d." */
	void *context;
	/* If the verifier refuses a program, this gets what it said, and then VERIFIER_REFUSED. */
	struct text *log;
};

/** Call before any object is opened. */
void parallel_load_register(void);

/** As bpf_object__load(), for one object at a time. */
int parallel_load(struct bpf_object *object, const struct load_request *request);

/*
 * Compiles a script in D, DTrace's language, to BPF. That needs no privilege, except for `sdt`
 * probes. The stages are:
 *
 *   syntax/       parses the text into clauses and trees
 *   providers/    matches each probe description to probes
 *   check*.c      gives each expression its type
 *   generate*.c   emits BPF, which calls the runtime in bpf/
 *   run/          loads it, and turns its records into output
 *
 * A "clause" is probe descriptions, a predicate and statements. A "firing" is one run of a clause
 * because one of its probes was hit. In the kernel, a firing only computes and records values. The
 * "reader", in user space, then carries out the actions that print them.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define SCRIPT_SIZE_LIMIT (4 << 20)

struct script_source {
	const char *name; /* for messages */
	const char *text;
	uint32_t lines_before;	 /* in the file that it is part of */
	uint32_t omitted_fields; /* at the end of each probe description: 1 for -f, 3 for -P */
};

struct script_request {
	const struct script_source *sources; /* they share variables, and run in this order */
	size_t source_count;
	string_vector arguments; /* $0, $1... */
	string_vector options;	 /* NAME or NAME=VALUE, as for -x; they override pragmas */
	pid_t target;		 /* $target, or 0 */
};

struct script;

/** Copies what it needs. A mistake in the script is ERROR_CORRUPT, with its line and column. */
struct error *script_compile(const struct script_request *request, struct script **out);
void script_free(struct script *script);
DEFINE_AUTO(script_free, struct script *)

/** Whether it takes user stacks, or prints names for user addresses. */
bool script_takes_stacks(const struct script *script);

/** Add the descriptions that have matched no probe so far. They last as long as the script. */
void script_list_unmatched(const struct script *script, string_vector *descriptions);

/** Whether it has descriptions for the pid provider or USDT. */
bool script_probes_processes(const struct script *script);

/**
 * Match those descriptions against the code that is mapped now. A wildcard for the process searches
 * those of `tree`, or all if that is 0. A description that has then matched nothing is an error,
 * unless zdefs is set.
 */
struct error *script_find_probes(struct script *script, pid_t tree);

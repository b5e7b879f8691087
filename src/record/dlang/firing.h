/*
 * A "firing", in DTrace's term, is one run of a clause because one of its probes was hit. This is
 * what a running script hands to its user for each: where and when it happened, and the typed
 * values of each action that prints. All of it lasts only for the callback.
 */
#pragma once

#include "arch/registers.h"
#include "record/dlang/bpf/shared.h"
#include "record/dlang/format.h"

enum output_kind {
	OUTPUT_PRINTF, /* also each row of a printa() that has a format */
	OUTPUT_SYSTEM, /* a command to render and run */
	OUTPUT_TRACE,  /* one value, and no format */
	OUTPUT_TABLE,  /* nothing: rows follow */
	OUTPUT_ROW,    /* of an aggregation: its keys, then its values */
};

struct output {
	enum output_kind kind;
	const struct format *format;
	const struct value *values;
	size_t value_count;
};

struct firing {
	uint64_t time_ns; /* on CLOCK_MONOTONIC */
	uint32_t cpu;
	int32_t pid, tid;	  /* as this process sees them */
	int32_t own_pid, own_tid; /* as the thread does */
	uint32_t pid_namespace;	  /* 0 for this process's */
	char name[16];
	const struct probe_entry *probe;

	const struct output *outputs;
	size_t output_count;
	/* From ustack(), or raise(29) in a script with a `collector` clause; or NULL. */
	const struct stack_copy *user_stack;
};

/*
 * Chooses which running processes are traced, and describes them for the state dump: the events at
 * the start of a trace that list its threads and open files.
 */
#pragma once

#include "record/kernel/events/slots.h"
#include "record/kernel/probes.h"

/* These must be loaded for tasks_adopt() and tasks_dump(). */
#define ADOPT_PROGRAM "adopt_tasks"
#define DUMP_PROGRAM "dump_tasks"

#include <sys/types.h>

/** Trace this process, as the caller names it, with its present and future descendants. */
struct error *tasks_adopt(struct probes *probes, pid_t pid);

/** Let through any id of the kind or, if `is_limited`, only these. */
struct error *tasks_track(struct probes *probes, enum kernel_tracker kind, bool is_limited,
			  const uint32_t *ids, size_t count);

/** The body lasts for the call. */
typedef void dump_fn(void *context, uint32_t class_id, const void *body, size_t size);

/**
 * Describe the threads that are traced and their open files, if there are any. *unread_count is of
 * the processes whose files we may not see.
 */
struct error *tasks_dump(const struct probes *probes, dump_fn *emit, void *context,
			 size_t *unread_count);

/*
 * The BPF programs of one recording, and the rings that they write. They are held by descriptors
 * alone, so nothing stays attached after the recorder, however it ends.
 */
#pragma once

#include "base/error.h"
#include "kernel/shared.h"
#include "ring/reader.h"

struct probes;

struct probe_settings {
	struct kernel_settings geometry;
	struct syscall_rule syscall_rules[SYSCALL_SLOTS];
};

/**
 * Trace the children that this process starts from now on, each from its exec. Without the
 * privilege, the error is ERROR_OS with EPERM, and says what is needed.
 */
struct error *probes_open(const struct probe_settings *settings, struct probes **out);
void probes_close(struct probes *probes);
DEFINE_AUTO(probes_close, struct probes *)

/** Stop tracing. The rings can still be read. */
void probes_detach(struct probes *probes);

/** How many CPUs there may ever be. One with no ring only counts its losses. */
uint32_t probes_cpu_count(const struct probes *probes);
struct ring_reader probes_ring_reader(const struct probes *probes, uint32_t cpu);

/** How often the kernel has skipped a program because it was already running on that CPU. */
uint64_t probes_missed_runs(const struct probes *probes);

/** Fetch and forget strings that were read after their call's entry. */
bool probes_take_late_strings(const struct probes *probes, struct late_key key,
			      struct late_strings *out);

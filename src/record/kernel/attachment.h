/*
 * Attaches a BPF program to one tracepoint, kprobe or uprobe, so that its hits go into a channel's
 * rings.
 */
#pragma once

#include "record/kernel/events/events.h"
#include "record/kernel/probes.h"

/* A zeroed one is not attached. */
struct attachment {
	const struct kernel_event *event;
	bool is_enabled;
	bool has_perf_link;
	int perf_link;
	struct bpf_link *link;
	/* One for each CPU, or those of other programs that it relies on. */
	VECTOR(struct bpf_link *) more_links;
	uint64_t earlier_missed_hits; /* of links that it has closed */
};

/** Add the names of the programs that must be loaded first. */
void attachment_list_programs(const struct kernel_event *event, string_vector *names);

struct error *attachment_enable(struct attachment *attachment, struct probes *probes,
				const struct kernel_event *event);

/** Detaching a tracepoint from tracefs takes the kernel 0.1 s, so such a one is only muted. */
void attachment_disable(struct attachment *attachment, const struct probes *probes);

/** Returns at once, and leaves the slow part to a process of its own. */
void attachments_close(struct attachment *attachments, size_t count);

/** The hits of a kprobe that the kernel dropped, as when too many calls await their return. */
uint64_t attachment_missed_hits(const struct attachment *attachment);

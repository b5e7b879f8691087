/* No tracepoint marks the end of a page fault, but perf's software events do. */
#pragma once

#include "kernel/bpf/ring.h"
#include "kernel/bpf/scope.h"

/* The cookie is the class. */
SEC("perf_event")
int page_fault(void *context)
{
	struct claim claim;
	if (in_scope(bpf_get_current_task_btf()) &&
	    ring_claim(&claim, bpf_get_attach_cookie(context), 0))
		ring_commit(&claim);
	return 0;
}

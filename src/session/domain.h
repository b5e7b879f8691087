/* A domain is a source of events with a CTF trace of its own: programs, or the kernel. */
#pragma once

#include "session/drain.h"
#include "session/settings.h"

struct domain;

struct domain_operations {
	/** Housekeeping before each flush. Returns the running total of losses that no ring
	 * counted. */
	uint64_t (*tend)(struct domain *domain);
	/** Make the sources stop. The rings stay readable. */
	void (*stop)(struct domain *domain);
	/** After the last flush, warn of what the user should know, or fail. May be NULL. */
	struct error *(*review)(struct domain *domain);
	void (*close)(struct domain *domain);
};

/* The first member of each kind of domain. */
struct domain {
	const struct domain_operations *operations;
	const struct recording_settings *settings;
	struct folder *folder;
	struct trace_writer *trace;
	struct drain *drain;
	uint32_t *doorbell; /* a futex that writers wake, or NULL */
};

static inline void domain_close(struct domain *domain)
{
	drain_free(domain->drain);
	if (domain->trace)
		trace_writer_close(domain->trace);
	domain->operations->close(domain);
}
DEFINE_AUTO(domain_close, struct domain *)

/** Sets HUB_VARIABLE in this process's environment, for the command to inherit. */
struct error *user_domain_open(const struct recording_settings *settings, struct folder *folder,
			       struct domain **out);

/** Without the privilege, fails as probes_open() does. */
struct error *kernel_domain_open(const struct recording_settings *settings, struct folder *folder,
				 struct domain **out);

/*
 * A source is what fills one channel's rings. There are three kinds: the kernel (kernel_source.c),
 * the programs that share a hub (user/), and an instrument's collector (collector_source.c). The
 * recorder drives them all through one table of operations, and reads their rings with a drain.
 */
#pragma once

#include "record/recorder/config.h"
#include "record/recorder/drain/drain.h"

struct source;

/* The recorder polls no faster than the first. Any source can wait for the second when it is idle.
 */
#define BUSY_POLL_NS NS_PER_MS
#define IDLE_POLL_NS (10 * NS_PER_MS)
#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)

struct source_operations {
	/** Bring what is traced in line with `is_active`, the channel's rules and the trackers. */
	struct error *(*update)(struct source *source);
	/** While it is active: add what it records to the period, with new strings in the arena. */
	void (*cover)(struct source *source, struct arena *arena, struct coverage_period *period);
	/** Runs before each flush. Returns the running total of losses that no ring counted. */
	uint64_t (*maintain)(struct source *source);
	/** Write the state dump with drain_inject(), at each start, chunk and snapshot. */
	void (*dump_state)(struct source *source);
	/** After the last flush, warn of what the user should know, or fail. May be NULL. */
	struct error *(*review)(struct source *source);
	/** Free all but the drain. */
	void (*close)(struct source *source);
	/** For a source that fills its own rings: do so, before they are read. May be NULL. */
	void (*fill)(struct source *source);
	/** Have the next event ring the doorbell. True if none has since the last call. May be
	 * NULL. */
	bool (*doze)(struct source *source);
	/** The command has been forked, and has yet to call exec. May be NULL. */
	struct error *(*attach_child)(struct source *source, pid_t child);
};

/* The first member of each kind of source. It opens inactive, and is then updated. */
struct source {
	const struct source_operations *operations;
	const struct session_config *session;
	const struct channel *channel;
	struct folder *folder;
	struct drain *drain;
	bool is_active;	      /* the session is started and the channel is enabled */
	bool has_siblings;    /* the channel has other sources, in other users' hubs */
	bool is_output_full;  /* the spool is full, and its writers are not to wait for that */
	uint64_t patience_ns; /* how long it can go unread while events come; it may set this */
	uint64_t poll_ns;     /* how long it is to, by how fast they have been coming */
	uint64_t flushed_ns;
	uint64_t complete_ns; /* its streams have everything up to here */
};

static inline void source_close(struct source *source)
{
	drain_free(source->drain);
	source->operations->close(source);
}
DEFINE_AUTO(source_close, struct source *)

/** Tell the user, and the coverage, why a channel that they did not name records nothing. */
void source_leave_out(const struct session_config *session, struct folder *folder,
		      const struct channel *channel, const struct error *why);

struct hub_link;
struct hub_set;

struct error *user_source_open(const struct session_config *session, const struct channel *config,
			       struct folder *folder, struct hub_link *hub, struct source **out);

/** Without the privilege, the error is ERROR_OS with EPERM, and says what is needed. */
struct error *kernel_source_open(const struct session_config *session,
				 const struct channel *channel, struct folder *folder,
				 struct source **out);

/** For a channel that has an instrument. */
struct error *collector_source_open(const struct session_config *session,
				    const struct channel *channel, struct folder *folder,
				    struct hub_set *hubs, struct source **out);

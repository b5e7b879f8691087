/*
 * The tracepoints of the programs that share a hub, as the source of one channel. The programs
 * write its rings themselves. The source publishes the rules (user_source.c), dumps the state of
 * programs that are already running (user_state.c), and explains at the end what went wrong
 * (user_review.c).
 */
#pragma once

#include "record/recorder/source.h"
#include "record/recorder/user/hub_channel.h"
#include "record/recorder/user/programs.h"

/* Below a recording's folder, for a user's id. */
#define USER_TRACE_FOLDER "ust/uid/%u/64-bit"

struct user_source {
	struct source source;
	struct hub_channel *channel;
	uint32_t declared_classes;
	uint32_t pid_namespace;
	size_t prefix_size;
	struct unreached_watch *unreached; /* for one channel of a command; else NULL */
	struct function_watch *functions;  /* likewise */

	/* Programs as last seen, so that a snapshot can still describe those that have exited. */
	struct arena *remembered_arena;
	program_vector remembered;
	uint32_t remembered_load_count;
	uint64_t remembered_ns;
};

/** Drain a channel that is already open, which the source then owns, even if this fails. */
struct error *user_source_around(const struct session_config *session, const struct channel *config,
				 struct folder *folder, struct hub_channel *channel,
				 struct source **out);

static inline bool is_sized_by_user(const struct channel *config)
{
	return config->subbuf_size || config->subbuf_count;
}

/* user_state.c */
void user_source_dump_state(struct source *source);
void user_source_name_unreached(struct user_source *user);
void user_source_remember_programs(struct user_source *user);

/* user_review.c */
struct error *user_source_review(struct source *source);

/** The trace that holds a user's tracepoints. */
struct error *user_trace_open(struct folder *folder, uid_t user, struct trace_writer **out);

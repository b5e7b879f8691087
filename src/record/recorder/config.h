/*
 * What a session records, with what buffers, and where to. `record` builds one from its options;
 * the daemon keeps one for each session and changes it as commands arrive.
 *
 * A channel is a set of rings, one or more for each CPU, with the rules that say which events go
 * into them. A tracker limits a session to certain processes. These terms are LTTng's.
 *
 * Channels and rules are only ever added, or switched on and off, so their places are stable.
 * Strings and channels live in the session's arena.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "record/collectors/collector.h"

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_CHANNEL "channel0"
#define WAIT_FOR_EVER UINT64_MAX
#define CONSUMER_LIMIT 64

enum domain_kind {
	DOMAIN_USER,
	DOMAIN_KERNEL,
	DOMAIN_COUNT,
};

enum rule_kind {
	RULE_TRACEPOINT,
	/* The rest are the kernel's. */
	RULE_SYSCALL,
	RULE_KPROBE,   /* at `location`: SYMBOL, SYMBOL+OFFSET or an address */
	RULE_FUNCTION, /* entry to and return from the kernel function at `location` */
	RULE_UPROBE,   /* at `location`: [elf:]PATH:FUNCTION, or sdt:PATH:PROVIDER:NAME */
};

enum level_match {
	LEVEL_ANY,
	LEVEL_OR_WORSE,
	LEVEL_ONLY,
};

struct rule {
	enum rule_kind kind;
	bool is_enabled;
	const char *pattern;  /* for a probe, the name to give its events */
	const char *location; /* of a probe */
	const char *filter;   /* NULL for none */
	string_vector exclusions;
	enum level_match level_match;
	int level;
	bool is_implied;	  /* the user did not name it, so it may match nothing */
	const char *if_unmatched; /* the warning if it matches nothing; may be NULL */
};

struct channel {
	const char *name;
	enum domain_kind domain;
	bool is_enabled;
	bool is_implied;      /* not named by the user, so left out if it cannot be opened */
	bool takes_functions; /* from the helper of --functions */
	const struct dtracelet *instrument; /* if set, its collection fills the channel */
	VECTOR(struct rule) rules; /* an event is recorded once if any enabled rule takes it */

	/* Fixed once a recorder has opened the channel. */
	bool overwrites;
	uint64_t subbuf_size; /* these two are for each CPU; 0 takes the domain's default */
	uint64_t subbuf_count;
	uint64_t flush_interval_ns;   /* 0 for the default */
	uint64_t blocking_timeout_ns; /* how long a tracepoint waits for room */
	bool blocks_by_default; /* we chose the timeout, not the user, so it yields to a stall */
	uint64_t file_size;	/* 0 for one file for each stream */
	uint64_t file_count;	/* the most files to keep of each stream; 0 for all */
	string_vector contexts;
};

enum tracked_id {
	TRACKED_PID, /* the ids without a V are the kernel domain's alone */
	TRACKED_VPID,
	TRACKED_UID,
	TRACKED_VUID,
	TRACKED_GID,
	TRACKED_VGID,
	TRACKED_ID_COUNT,
};

/* A process is traced only if every limited tracker of the domain lists it. */
struct tracker {
	bool is_limited;
	VECTOR(uint32_t) ids;
};

enum session_scope {
	SCOPE_ALL,	/* every process that the user may trace, but the recorder */
	SCOPE_CHILDREN, /* what this process starts after recorder_start(), each from its exec */
	SCOPE_PROCESS,	/* `pid`, as this process names it, with its descendants */
};

enum session_mode {
	MODE_NORMAL,
	MODE_SNAPSHOT,	/* nothing is written but by recorder_snapshot() */
	MODE_NO_OUTPUT, /* events are read and dropped */
};

struct session_config {
	struct arena *arena;
	const char *name;
	const char *path; /* may be NULL unless the mode is normal */
	enum session_mode mode;
	bool is_fixed;	     /* it has no trackers, and its rules never change */
	bool appends;	     /* to a trace that is already at `path` */
	uint64_t spool_size; /* if set, `path` is a spool that may hold this much; see spool.h */
	uint32_t consumer_count; /* at least so many threads share the rings that have events */
	bool is_in_daemon;	 /* which watches doorbell_descriptor() */
	enum session_scope scope;
	pid_t pid;
	const char *program; /* of the command, as execvp takes it; or NULL */
	VECTOR(struct channel *) channels;
	struct tracker trackers[DOMAIN_COUNT][TRACKED_ID_COUNT];

	const char *span_rules;	      /* to keep with the trace, one to a line; may be NULL */
	dtracelet_vector instruments; /* their definitions are kept with the trace */
	struct sampling sampling;

	/** Tell the user something now. Never NULL. */
	void (*notify)(const char *format, ...) PRINTF_LIKE(1, 2);
	/** If set, called for each event as it is drained, with its time on CLOCK_MONOTONIC. */
	void (*watch)(void *context, const struct channel *channel, uint64_t time_ns);
	void *watch_context;
};

/** It starts with no channel, one consumer thread, and a `notify` that says nothing. */
struct session_config *session_config_new(const char *name);
void session_config_free(struct session_config *session);
DEFINE_AUTO(session_config_free, struct session_config *)

/** Enabled, with no rule and every default. */
struct channel *session_add_channel(struct session_config *session, enum domain_kind domain,
				    const char *name);

/** NULL if there is none. */
struct channel *session_find_channel(const struct session_config *session, enum domain_kind domain,
				     const char *name);

struct buffer_shifts {
	uint32_t subbuf, count;
};

/** The sizes that the channel gets, as powers of two: rounded up, and with defaults filled in. */
struct error *channel_buffer_shifts(const struct channel *channel, struct buffer_shifts *out);

/** Whether the rule's pattern, exclusions and level take this event. Ignores `is_enabled`. */
bool rule_matches(const struct rule *rule, const char *name, int level);

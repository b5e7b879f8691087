/* The options that several verbs of `session` share. */
#include "cli/session/session.h"

const struct option_row no_wait_option[] = { { "no-wait", 'n', IGNORED }, { 0 } };

const struct option_row session_option[] = {
	{ "session", 's', "NAME", "In this session, not the current one",
	  TO_KEY("session", AS_TEXT) },
	{ 0 },
};

const struct option_row domain_options[] = {
	{ "userspace", 'u', NULL, "In user space", KEY_IS("domain", "ust") },
	{ "kernel", 'k', NULL, "In the kernel", KEY_IS("domain", "kernel") },
	{ "jul", 'j', REFUSED(NO_AGENTS) },
	{ "log4j", 'l', REFUSED(NO_AGENTS) },
	{ "python", 'p', REFUSED(NO_AGENTS) },
	INCLUDE(session_option),
	{ 0 },
};

const struct option_row channel_options[] = {
	{ "discard", 0, NULL, "When the buffers are full, drop new events",
	  KEY_IS("when_full", "discard") },
	{ "overwrite", 0, NULL, "Drop the oldest instead", KEY_IS("when_full", "overwrite") },
	{ "subbuf-size", 0, "SIZE", "The size of a sub-buffer, which limits an event's (512k)",
	  TO_KEY("subbuf_size", AS_SIZE) },
	{ "num-subbuf", 0, "N", "How many sub-buffers each CPU has (64)",
	  TO_KEY("subbuf_count", AS_COUNT) },
	{ "switch-timer", 0, "USEC", "How often to write out what has been recorded",
	  TO_KEY("flush_interval_ns", AS_MICROSECONDS) },
	{ "blocking-timeout", 0, "USEC", "How long a tracepoint waits for room, or inf",
	  TO_KEY("blocking_timeout_ns", AS_MICROSECONDS) },
	{ "tracefile-size", 'C', "SIZE", "Begin a new file for a stream at this size",
	  TO_KEY("file_size", AS_SIZE) },
	{ "tracefile-count", 'W', "N", "Keep only this many files of each stream",
	  TO_KEY("file_count", AS_COUNT) },
	{ "buffers-uid", IGNORED },
	{ "buffers-global", IGNORED },
	{ "buffers-pid",
	  REFUSED("programs share a channel's buffers; add the context vpid to tell them apart") },
	{ "read-timer", NO_EFFECT("buffers are read as often as they need") },
	{ "monitor-timer", NO_EFFECT("buffers are measured whenever they are read") },
	INCLUDE(domain_options),
	{ 0 },
};

struct error *require_domain(const struct invocation *invocation)
{
	return member(invocation->options, "domain")
		       ? NULL
		       : error_new(ERROR_FAILED,
				   "say which domain: -u for user space, or -k for the kernel");
}

json_object *channel_settings(json_object *options)
{
	json_object *channel = json_object_new_object();
	members_copy(
		channel, options,
		"domain subbuf_size subbuf_count flush_interval_ns blocking_timeout_ns file_size file_count");
	if (member(options, "when_full"))
		member_set_flag(channel, "overwrite", member_is(options, "when_full", "overwrite"));
	return channel;
}

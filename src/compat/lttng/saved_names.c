#include "compat/lttng/saved_names.h"

#include "base/compiler.h"

const struct saved_number saved_channel_numbers[] = {
	{ "subbuffer_size", "subbuf_size", 1 },
	{ "subbuffer_count", "subbuf_count", 1 },
	{ "switch_timer_interval", "flush_interval_ns", NS_PER_US },
	{ "blocking_timeout", "blocking_timeout_ns", NS_PER_US },
	{ "tracefile_size", "file_size", 1 },
	{ "tracefile_count", "file_count", 1 },
};

const char *const saved_tracker_attributes[] = { "pid", "vpid", "uid", "vuid", "gid", "vgid" };
